#include "analysis/plan/curve.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include <utility>
#include "base/statistics.hpp"

namespace gpusol::planning {

Curve curve_of(const Demand& demand, Channel channel) {
  if (!demand.has(channel)) return {};
  if (!demand.has(AbsentGpus) && !demand.has(UnreadGpus)) return demand.channels.at(channel).curve();
  return curve_of(demand, [&](Slot slot) { return demand.whole(channel, slot); });
}

Curve mean_curve(const Demand& demand, Channel sum, Channel count) {
  Curve means = demand.channels.at(sum).curve();
  for (Point& point : means) point.value *= 1 / demand.at(count, point.slot).value_or(1);
  return means;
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
  for (Slot day = 0; const Point& point : curve) {
    const Slot own = calendar.day(point.slot);
    if (std::exchange(day, own) != own || peaks.empty()) peaks.push_back(point);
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
