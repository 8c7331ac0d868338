#pragma once

#include "analysis/profile/operators.hpp"
#include "analysis/profile/timeline.hpp"

namespace gpusol::profiling {

/// Sorts the compute kernels of the steady window into the profile's groups, by what holds them back.
void group_kernels(const GpuEvents& events, const Timeline& timeline, const OperatorCalls& calls,
                   Interval window, GpuProfile& profile);

/// The share of an FP32 product's time that the tensor cores could save at most.
double fp32_saving(const Chip& chip);

}  // namespace gpusol::profiling
