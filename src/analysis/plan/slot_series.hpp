#pragma once

#include <vector>

#include "base/reading.hpp"
#include "base/time.hpp"

namespace gpusol::planning {

/// Sizing goes by means of this long. A slot is the number of one since 1970.
inline constexpr std::chrono::minutes slot_length{5};
using Slot = std::int64_t;
inline constexpr Slot slots_per_hour = 12, slots_per_day = 24 * slots_per_hour;
inline constexpr double slot_hours = 1.0 / slots_per_hour;

constexpr Time start_of(Slot slot) { return Time{slot * slot_length}; }

/// A sum for each slot, of figures that are not negative. One that seldom changes is kept as runs. Any other
/// takes two bytes a slot, and is then exact to 0.05%, and for whole numbers up to 2,000.
class Series {
 public:
  void add(Slot slot, double value);

  /// Call it before those that follow.
  void finish();

  [[nodiscard]] bool empty() const { return first_ == end_; }
  [[nodiscard]] Reading at(Slot slot) const;

 private:
  struct Run {
    Slot start;
    Reading value;
  };

  void store(Slot slot, double value);
  void spread_runs();

  Slot open_slot_ = 0;
  Reading open_sum_;
  Slot first_ = 0, end_ = 0;
  std::vector<Run> runs_;
  std::vector<std::uint16_t> codes_;
};

}  // namespace gpusol::planning
