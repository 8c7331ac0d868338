#pragma once

#include <span>

#include "analysis/plan/calendar.hpp"
#include "analysis/plan/demand.hpp"

namespace gpusol::planning {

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

/// Those of the 24 hours up to the last point.
CurveView last_day_of(CurveView curve);

Reading mean_of(CurveView curve);

/// By nearest rank, so always a value that occurred.
Reading quantile_of(CurveView curve, double share);

/// Each day's highest point.
Curve daily_peaks(CurveView curve, const Calendar& calendar);

/// The most slots that are above the limit within any 24 hours. A percentile would hide an hour a day.
Slot most_slots_above(CurveView curve, double limit);

}  // namespace gpusol::planning
