#pragma once

#include "analysis/profile/steps.hpp"
#include "analysis/profile/timeline.hpp"

namespace gpusol::profiling {

/// Chooses what findings judge. It fills the profile's steps, and the times and the split of its steady part.
Interval choose_steady_window(const GpuEvents& events, const StepMarks& marks, std::span<const Gap> gaps,
                              const Timeline& timeline, GpuProfile& profile);

}  // namespace gpusol::profiling
