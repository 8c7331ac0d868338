#pragma once

#include "base/result.hpp"
#include "model/profile/stacks.hpp"

namespace gpusol::profiling {

/// Reads what `py-spy record --format chrometrace --threads --subprocesses` wrote. Its times count from
/// `start`. The processes' command lines are not kept.
Result<SampledStacks> read_py_spy_stacks(const std::string& json, Time start);

}  // namespace gpusol::profiling
