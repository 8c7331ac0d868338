#pragma once

#include "analysis/profile/gpu_events.hpp"

// Files that have figures for each kernel, and no timeline.
namespace gpusol::profiling {

/// Fills the profile's kernels from Nsight Compute's launches on its device.
void add_measured_kernels(const Trace& trace, GpuProfile& profile);

/// Fills the profile's kernels and CPU calls from a table of totals.
void add_totals(const Trace& trace, GpuProfile& profile);

/// Fills the groups that a kernel's name alone puts it in.
void group_kernels_by_name(GpuProfile& profile);

}  // namespace gpusol::profiling
