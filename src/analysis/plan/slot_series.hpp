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

  /// From now on, a series that takes two bytes a slot keeps only each hour's highest sum, and its mean.
  void coarsen();

  /// Of the slots' own sums. Missing unless it was coarsened.
  [[nodiscard]] Reading mean_before_coarsening() const { return width_ > 1 ? sum_ / count_ : Reading{}; }

  [[nodiscard]] bool empty() const { return first_ == end_; }
  [[nodiscard]] Reading at(Slot slot) const;

 private:
  struct Run {
    Slot start;
    Reading value;
  };

  void store(Slot slot, double value);
  void store_coarsely(Slot slot, double value);
  void spread_runs();
  void make_room();

  Slot open_slot_ = 0;
  Reading open_sum_;
  Slot first_ = 0, end_ = 0;
  float run_value_ = NAN;  ///< That of the last run, so that most slots need not touch the runs.
  double sum_ = 0;
  std::int32_t count_ = 0, width_ = 1;  ///< The second is the number of slots for each code.
  std::vector<Run> runs_;
  std::vector<std::uint16_t> codes_;
};

}  // namespace gpusol::planning
