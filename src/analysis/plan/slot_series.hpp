#pragma once

#include <vector>

#include <algorithm>
#include <span>
#include "base/reading.hpp"
#include "base/time.hpp"
#include "model/fleet_order.hpp"

namespace gpusol::planning {

/// Sizing goes by means of this long. A slot is the number of one since 1970.
inline constexpr std::chrono::minutes slot_length{5};
using Slot = std::int64_t;
inline constexpr Slot slots_per_hour = 12, slots_per_day = 24 * slots_per_hour;
inline constexpr double slot_hours = 1.0 / slots_per_hour;

constexpr Time start_of(Slot slot) { return Time{slot * slot_length}; }

struct Point {
  Slot slot;
  double value;
};

/// The slots that have a figure, in order.
using Curve = std::vector<Point>;

/// A sum for each slot, of figures that are not negative. One that seldom changes is kept as runs. Any other
/// takes two bytes a slot, and is then exact to 0.05%, and for whole numbers up to 2,000.
class Series {
 public:
  /// To each slot from `first` up to `end`. Within a `node_stretch`, the parts of the sums may come in any
  /// order.
  void add(Slot first, Slot end, double value) {
    for (Slot slot = first; slot < end; ++slot) {
      if (static_cast<std::size_t>(slot - open_first_) >= open_sums_.size()) open(slot);
      double& sum = open_sums_[slot - open_first_];
      sum = std::max(sum, 0.0) + value;
    }
  }

  /// Call it before those that follow. More can be added after it.
  void finish();

  /// From now on, a series that takes two bytes a slot keeps only each hour's highest sum, and its mean.
  void coarsen();

  /// Of the slots' own sums. Missing unless it was coarsened.
  [[nodiscard]] Reading mean_before_coarsening() const { return width_ > 1 ? sum_ / count_ : Reading{}; }

  [[nodiscard]] bool empty() const { return first_ == end_; }
  [[nodiscard]] Reading at(Slot slot) const {
    if (slot < first_ || slot >= end_) return {};
    return runs_.size() == 1 ? runs_.front().value : look_up(slot);
  }
  [[nodiscard]] Curve curve() const;

 private:
  struct Run {
    Slot start;
    Reading value;
  };

  [[nodiscard]] Reading look_up(Slot slot) const;
  void open(Slot slot);
  void store_open_sums();
  void store(Slot slot, double value);
  void store_coarsely(Slot slot, std::span<const double> sums);
  void spread_runs();
  void make_room();

  Slot open_first_ = 0;
  std::vector<double> open_sums_;  ///< Of the stretch that is being added. Negative where nothing was.
  Slot first_ = 0, end_ = 0;
  float run_value_ = NAN;  ///< That of the last run, so that most slots need not touch the runs.
  double sum_ = 0;
  std::int32_t count_ = 0, width_ = 1;  ///< The second is the number of slots for each code.
  std::vector<Run> runs_;
  std::vector<std::uint16_t> codes_;
};

}  // namespace gpusol::planning
