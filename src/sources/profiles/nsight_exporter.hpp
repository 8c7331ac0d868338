#pragma once

#include <functional>

#include "base/result.hpp"

namespace gpusol::profiling {

/// Whether its name is that of a report in one of Nsight's closed formats.
bool is_nsight_report(std::string_view path);

/// Has NVIDIA's own program export the report into a private folder, calls `read` with the export's path, and
/// removes it. If that program is not installed, the error has the command.
Result<> with_export_of(const std::string& report, const std::function<Result<>(const std::string&)>& read);

}  // namespace gpusol::profiling
