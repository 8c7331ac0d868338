#pragma once

#include <span>

#include "analysis/plan/plan.hpp"

namespace gpusol::planning {

/// Local time for each slot of a demand table.
class Calendar {
 public:
  Calendar(const DemandTable& demands, const PlanOptions& options);

  [[nodiscard]] Slot day(Slot slot) const { return local(slot) / slots_per_day; }
  [[nodiscard]] std::size_t hour_of_week(Slot slot) const { return hour_of_week_at(local(slot)); }

  /// 1970 began on a Thursday.
  static std::size_t hour_of_week_at(Slot local) { return ((local / slots_per_hour) + 72) % hours_per_week; }

 private:
  [[nodiscard]] Slot local(Slot slot) const { return slot + offsets_[(slot - first_) / slots_per_hour]; }

  Slot first_;
  std::vector<Slot> offsets_;  ///< For each hour.
};

struct Point {
  Slot slot;
  double value;
};

/// The slots that have a figure, in order.
using Curve = std::vector<Point>;
using CurveView = std::span<const Point>;

Curve curve_of(const Demand& demand, const std::invocable<Slot> auto& figure) {
  Curve curve;
  curve.reserve(std::max<Slot>(0, demand.end - demand.first));
  for (Slot slot = demand.first; slot < demand.end; ++slot) {
    if (const Reading value = figure(slot)) curve.emplace_back(slot, *value);
  }
  return curve;
}

Curve curve_of(const Demand& demand, Channel channel);

/// A sum over servers, divided by their count.
Curve mean_curve(const Demand& demand, Channel sum, Channel count);

/// Those from that slot on.
CurveView since(CurveView curve, Slot slot);

Reading mean_of(CurveView curve);

/// By nearest rank, so always a value that occurred.
Reading quantile_of(CurveView curve, double share);

/// Each day's highest point.
Curve daily_peaks(CurveView curve, const Calendar& calendar);

}  // namespace gpusol::planning
