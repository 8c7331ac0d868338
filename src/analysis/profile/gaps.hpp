#pragma once

#include "analysis/profile/gpu_events.hpp"
#include "analysis/profile/interval_set.hpp"

namespace gpusol::profiling {

/// A time in which the GPU did nothing.
struct Gap {
  enum class Kind : std::uint8_t {
    Ordinary,
    SetUp,  ///< The CPU was in a call that a job makes only as it starts, such as loading a library.
    Edge,   ///< One long gap among the first or the last few events.
  };

  Interval time;
  std::uint32_t next = 0;  ///< The work that ended it.
  Kind kind = Kind::Ordinary;
};

/// The time that this GPU's processes spent asking a DataLoader for a batch.
IntervalSet loader_times(const GpuEvents& events);

/// In order.
std::vector<Gap> find_gaps(const GpuEvents& events, std::size_t steps);

}  // namespace gpusol::profiling
