#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "model/rollup.hpp"

// The load by the hour, and over weeks.
namespace gpusol::planning {
namespace {

using namespace std::chrono_literals;
using Day = std::array<double, 24>;

constexpr double min_swing = 0.2;
// Of the load's variance. Any load has some hour that happens to be lowest.
constexpr double min_daily_share = 0.1;
constexpr double furthest_days = 3650;

// The hours around the lowest that stay in the bottom quarter of the swing.
std::optional<OffPeak> off_peak_of(const Day& day, const Week& week, const Context& context) {
  const PlanOptions& options = *context.options;
  const auto [low, high] = std::ranges::minmax(day);
  if (high - low <= min_swing * high) return std::nullopt;
  const auto is_quiet = [&](int hour) { return day.at((hour + 24) % 24) <= low + ((high - low) / 4); };
  int start = static_cast<int>(std::ranges::min_element(day) - day.begin());
  int end = start + 1;
  while (is_quiet(start - 1)) --start;
  while (is_quiet(end)) ++end;
  const int hours = end - start;
  start = (start + 24) % 24;

  // Old data says nothing about today.
  if (!context.is_current()) return OffPeak{start, (start + hours) % 24};
  const auto offset = options.zone_offset(options.now);
  const Time local = options.now + offset;
  Time next = std::chrono::floor<std::chrono::days>(local) - 24h + std::chrono::hours{start};
  while (next + std::chrono::hours{hours} <= local) next += 24h;
  const std::size_t hour_now = Calendar::hour_of_week_at(local.time_since_epoch() / slot_length);
  return OffPeak{start, (start + hours) % 24, next - options.zone_offset(next - offset),
                 Reading{week.at(hour_now)}.value_or(day.at(hour_now % 24)) >= high - ((high - low) / 4)};
}

// The last third against the first, in whole days, so that the time of day cancels out.
Reading drift_pct(const Curve& curve) {
  const Slot third =
      curve.empty() ? 0 : (curve.back().slot - curve.front().slot + 1) / 3 / slots_per_day * slots_per_day;
  if (third == 0) return {};
  const double before =
      mean_of(CurveView{curve}.first(curve.size() - since(curve, curve.front().slot + third).size()))
          .value_or(0);
  return before > 0 ? mean_of(since(curve, curve.back().slot + 1 - third)).times(100 / before) + -100.0
                    : Reading{};
}

}  // namespace

void add_seasonality(WorkloadPlan& plan, CurveView load, const Context& context) {
  if (!context.span.is_dated) return;
  std::array<Rollup, hours_per_week> week;
  std::array<Rollup, 24> hours;
  for (const Point& point : load)
    week.at(context.calendar.hour_of_week(point.slot)).add(point.value, slot_length);
  plan.week.reserve(hours_per_week);
  for (std::size_t hour = 0; hour < hours_per_week; ++hour) {
    plan.week.push_back(static_cast<float>(week.at(hour).mean().value_or(NAN)));
    hours.at(hour % 24).add(week.at(hour));
  }
  if (plan.has_finished || std::ranges::any_of(hours, &Rollup::empty)) return;
  Day day{};
  std::ranges::transform(hours, day.begin(), [](const Rollup& hour) { return *hour.mean(); });
  const double mean = *mean_of(load);
  double all = 0;
  double daily = 0;
  for (const Point& point : load) {
    all += std::pow(point.value - mean, 2);
    daily += std::pow(day.at(context.calendar.hour_of_week(point.slot) % 24) - mean, 2);
  }
  if (daily >= min_daily_share * all) plan.off_peak = off_peak_of(day, plan.week, context);
}

void add_trend(WorkloadPlan& plan, const Context& context) {
  const Demand& demand = *plan.demand;
  Trend& trend = plan.trend;
  double seen = 0;
  double down = 0;
  for (Slot slot = demand.first; demand.has(DownGpus) && slot < demand.end; ++slot) {
    seen += demand.at(Gpus, slot).value_or(0);
    down += demand.at(DownGpus, slot).value_or(0);
  }
  if (demand.has(Gpus)) trend.uptime_pct = down > 0 ? 100 - (100 * down / seen) : 100;
  // A GPU that is down may show only as a gap.
  if (demand.has(AbsentGpus) && !demand.has(DownGpus)) trend.uptime_pct = {};
  trend.throughput_drift_pct = drift_pct(curve_of(demand, Tokens));
  trend.first_token_drift_pct = drift_pct(mean_curve(demand, FirstToken, FirstTokenServers));
  trend.per_token_drift_pct = drift_pct(mean_curve(demand, PerToken, PerTokenServers));

  const Forecast& forecast = plan.forecast;
  trend.gpus_per_month = forecast.growth_per_day.times(days_per_month);
  trend.uncertainty = forecast.growth_error.times(days_per_month);
  const double slope = forecast.growth_per_day.value_or(0);
  const double error = forecast.growth_error.value_or(0);
  const Reading allocated = plan.resources[GpuResource].allocated;
  if (slope <= error || !allocated || !context.span.is_dated) return;
  const auto date_at = [&](double gpus_per_day) -> std::optional<Time> {
    const double days = std::max(0.0, ((*allocated / headroom) - forecast.present_peak) / gpus_per_day);
    if (days > furthest_days) return std::nullopt;
    return start_of(demand.end + static_cast<Slot>(days * slots_per_day));
  };
  trend.runs_out = date_at(slope);
  if (!trend.runs_out) return;
  trend.earliest = date_at(slope + error);
  trend.latest = date_at(slope - error);
}

}  // namespace gpusol::planning
