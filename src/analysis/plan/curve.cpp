#include "analysis/plan/curve.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/statistics.hpp"

namespace gpusol::planning {

Curve curve_of(const Demand& demand, Channel channel) {
  if (!demand.has(channel)) return {};
  const bool has_gaps = demand.has(AbsentGpus) || demand.has(UnreadGpus);
  return curve_of(demand, [&](Slot slot) {
    const Reading value = demand.at(channel, slot);
    return value && has_gaps ? demand.whole(channel, slot) : value;
  });
}

Curve mean_curve(const Demand& demand, Channel sum, Channel count) {
  if (!demand.has(sum)) return {};
  return curve_of(
      demand, [&](Slot slot) { return demand.at(sum, slot).times(1 / demand.at(count, slot).value_or(1)); });
}

CurveView since(CurveView curve, Slot slot) {
  return {std::ranges::lower_bound(curve, slot, {}, &Point::slot), curve.end()};
}

CurveView last_day_of(CurveView curve) {
  return curve.empty() ? curve : since(curve, curve.back().slot + 1 - slots_per_day);
}

Reading mean_of(CurveView curve) {
  if (curve.empty()) return {};
  return std::ranges::fold_left(curve | std::views::transform(&Point::value), 0.0, std::plus{}) /
         static_cast<double>(curve.size());
}

Reading quantile_of(CurveView curve, double share) {
  if (curve.empty()) return {};
  if (share >= 1) return std::ranges::max_element(curve, {}, &Point::value)->value;
  std::vector<double> values;
  values.reserve(curve.size());
  for (const Point& point : curve) values.push_back(point.value);
  return quantile(std::move(values), share);
}

Curve daily_peaks(CurveView curve, const Calendar& calendar) {
  Curve peaks;
  for (const Point& point : curve) {
    if (peaks.empty() || calendar.day(peaks.back().slot) != calendar.day(point.slot)) peaks.push_back(point);
    if (point.value > peaks.back().value) peaks.back() = point;
  }
  return peaks;
}

Slot most_slots_above(CurveView curve, double limit) {
  std::deque<Slot> within_a_day;
  std::size_t most = 0;
  for (const Point& point : curve) {
    if (point.value <= limit) continue;
    within_a_day.push_back(point.slot);
    while (within_a_day.front() <= point.slot - slots_per_day) within_a_day.pop_front();
    most = std::max(most, within_a_day.size());
  }
  return static_cast<Slot>(most);
}

}  // namespace gpusol::planning
