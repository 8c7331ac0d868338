#pragma once

#include "analysis/profile/gaps.hpp"

namespace gpusol::profiling {

struct Segment {
  Interval time;
  std::uint32_t work = 0;  ///< What ran, or what ended the gap.
  PlaceId place = 0;
  Part part = Part::Compute;
};

/// A GPU's span, cut into segments that are in order and leave nothing out.
struct Timeline {
  std::vector<Segment> segments;
  TimeTotals totals;

  /// Those that have a part of the window.
  [[nodiscard]] std::span<const Segment> in(Interval window) const;
  [[nodiscard]] Split split(Interval window) const;
};

Timeline make_timeline(const GpuEvents& events, std::span<const Gap> gaps);

/// Adds the gaps as segments, by what the CPU was doing meanwhile.
void add_idle_segments(const GpuEvents& events, std::span<const Gap> gaps, std::vector<Segment>& segments);

}  // namespace gpusol::profiling
