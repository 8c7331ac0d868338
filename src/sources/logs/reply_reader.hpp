#pragma once

#include <memory>

#include "os/fs/line_reader.hpp"
#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Reads a saved reply of Prometheus's query API with DCGM series: instant or range, with its
/// envelope or as the bare result. A reply lists whole series one after another, so it is held in
/// memory to be put in order of time.
Result<std::unique_ptr<RowReader>> read_prometheus_reply(LineReader& lines, const std::string& label,
                                                         ReadIssues& issues);

}  // namespace gpusol
