#pragma once

#include "base/result.hpp"
#include "model/peaks.hpp"

namespace gpusol {

/// The user's own GPUs, and then the table's.
std::vector<std::string> all_gpu_names(const OwnGpus& own);

/// The GPU that a name such as "H100" or "a100 80gb" stands for. The error suggests others.
Result<std::string> whole_gpu_name(std::string_view given, const OwnGpus& own);

}  // namespace gpusol
