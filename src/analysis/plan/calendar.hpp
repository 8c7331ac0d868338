#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/plan/slot_series.hpp"

namespace gpusol::planning {

inline constexpr std::size_t hours_per_week = 168;

/// How far the user's zone is ahead of UTC at a time.
using ZoneOffset = std::function<std::chrono::seconds(Time)>;

/// The slots that a source covers.
struct DataSpan {
  Slot first = 0, end = 0;
  bool is_dated = true;
};

/// Local time for each slot of a span.
class Calendar {
 public:
  Calendar(const DataSpan& span, const ZoneOffset& zone_offset) : first_{span.first} {
    for (Slot slot = first_; slot <= span.end; slot += slots_per_hour)
      offsets_.push_back(span.is_dated ? zone_offset(start_of(slot)) / slot_length : 0);
  }

  [[nodiscard]] Slot local(Slot slot) const { return slot + offsets_[(slot - first_) / slots_per_hour]; }
  [[nodiscard]] Slot day(Slot slot) const { return local(slot) / slots_per_day; }
  [[nodiscard]] std::size_t hour_of_week(Slot slot) const { return hour_of_week_at(local(slot)); }

  /// 1970 began on a Thursday.
  static std::size_t hour_of_week_at(Slot local) { return ((local / slots_per_hour) + 72) % hours_per_week; }

 private:
  Slot first_;
  std::vector<Slot> offsets_;  ///< For each hour.
};

}  // namespace gpusol::planning
