#pragma once

#include "base/time_parser.hpp"
#include "os/fs/line_reader.hpp"

namespace gpusol {

/// The order of day and month that a log's later dates show, where its first can be read in several ways. A
/// regular file is read again from `path` as far as that takes. Of a pipe, only what `lines` has ahead is
/// seen.
DateOrder find_date_order(LineReader& lines, const std::string& path);

}  // namespace gpusol
