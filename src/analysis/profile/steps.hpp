#pragma once

#include "analysis/profile/gpu_events.hpp"

namespace gpusol::profiling {

inline constexpr std::string_view profiler_step_mark = "ProfilerStep";
inline constexpr std::string_view loader_mark = "enumerate(DataLoader)";

/// A job's steps as the CPU saw them.
struct StepMarks {
  std::string marked_by;
  std::vector<Interval> times;  ///< In order. Empty if nothing marks steps.
  std::uint16_t thread = 0;
  bool are_alike = true;  ///< An inference server's steps differ in length by their nature.
};

/// From ProfilerStep ranges, or else from whatever else comes once in a step.
StepMarks find_steps(const GpuEvents& events);

/// The same steps as the GPU saw them, which runs behind. Each starts where the last one ended.
std::vector<Interval> steps_on_gpu(const GpuEvents& events, const StepMarks& marks);

}  // namespace gpusol::profiling
