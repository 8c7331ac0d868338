#include "analysis/plan/autoscaler.hpp"

#include <algorithm>
#include <utility>

#include "analysis/plan/plan.hpp"

namespace gpusol::planning {
namespace {

// A new replica serves ten minutes after the load that asked for it: a node may have to start, and a model
// load.
constexpr std::size_t start_delay_slots = 2;

// Kubernetes ignores a miss of 10%, so a replica may be 83% full, and a rise by a fifth within that time
// would fill it. One that comes near counts too.
constexpr double steep_rise = 1.15;

}  // namespace

Autoscaler fit_autoscaler(CurveView load, LoadGrowth growth, Autoscaler limits, const Calendar& calendar) {
  Autoscaler rule = std::move(limits);
  constexpr std::size_t lead = start_delay_slots + scale_down_slots;
  Curve followed;
  followed.reserve(load.size());
  for (std::size_t at = lead; at < load.size(); ++at) {
    const double seen = *quantile_of(load.subspan(at - lead, scale_down_slots + 1), 1);
    // The saving is for the next month, which has half of the growth on average.
    followed.emplace_back(load[at].slot, seen * (1 + growth.likely) / 2);
    if (load[at].value > steep_rise * seen)
      rule.min_replicas = std::max(rule.min_replicas, std::ceil(headroom * growth.cautious * load[at].value));
  }
  rule.min_replicas = std::min(rule.min_replicas, rule.max_replicas);
  rule.replicas_by_hour.assign(hours_per_week, rule.min_replicas);
  for (Point& point : followed) {
    point.value = std::clamp(std::ceil(point.value / autoscaler_share), rule.min_replicas, rule.max_replicas);
    double& hour = rule.replicas_by_hour[calendar.hour_of_week(point.slot)];
    hour = std::max(hour, point.value);
  }
  // The last week has the growth, and all weeks have the month's end.
  const CurveView week = since(followed, load.back().slot - (7 * slots_per_day));
  rule.mean_replicas =
      std::max(mean_of(followed).value_or(rule.max_replicas), mean_of(week).value_or(rule.max_replicas));
  return rule;
}

}  // namespace gpusol::planning
