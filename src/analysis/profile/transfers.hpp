#pragma once

#include "analysis/profile/timeline.hpp"

namespace gpusol::profiling {

/// Fills the profile's collectives, and the steady part's sum of them.
void add_collectives(const GpuEvents& events, Interval window, GpuProfile& profile);

void add_copies(const GpuEvents& events, const Timeline& timeline, Interval window, GpuProfile& profile);

}  // namespace gpusol::profiling
