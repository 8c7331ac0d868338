#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/series/run_series.hpp"

namespace gpusol {

/// The rules advise on a job's own code. This replaces that advice for the GPUs of an inference server.
void advise_servers(const RunSeries& series, std::span<Finding> findings);

}  // namespace gpusol
