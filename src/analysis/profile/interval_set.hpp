#pragma once

#include <span>

#include "model/profile/trace.hpp"

namespace gpusol::profiling {

/// The time that any of some intervals covers.
class IntervalSet {
 public:
  /// They must come in the order of their starts.
  void add(Interval time) {
    if (!parts_.empty() && time.start <= parts_.back().end) {
      parts_.back().end = std::max(parts_.back().end, time.end);
    } else if (time.length() > 0) {
      parts_.push_back(time);
    }
  }

  /// Calls `visit(piece, is_covered)` for each piece of `time`, in order.
  void divide(Interval time, const auto& visit) const {
    auto part = std::ranges::partition_point(parts_, [&](Interval own) { return own.end <= time.start; });
    for (; part != parts_.end() && part->start < time.end && time.length() > 0; ++part) {
      if (part->start > time.start) visit(Interval{time.start, part->start}, false);
      visit(time.within(*part), true);
      time.start = part->end;
    }
    if (time.length() > 0) visit(time, false);
  }

  [[nodiscard]] double covered_ns(Interval time = {-max_time, max_time}) const {
    double ns = 0;
    divide(time, [&](Interval piece, bool is_covered) { ns += is_covered ? piece.ns() : 0; });
    return ns;
  }

 private:
  std::vector<Interval> parts_;
};

}  // namespace gpusol::profiling
