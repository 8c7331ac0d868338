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
constexpr std::size_t min_trend_days = 5;
constexpr Slot longest_trend_gap = 3 * slots_per_day;
constexpr double days_per_month = hours_per_month / 24, furthest_days = 3650;

// The hours around the lowest that stay in the bottom quarter of the swing.
std::optional<OffPeak> off_peak_of(const Day& day, const Week& week, const PlanOptions& options) {
  const auto [low, high] = std::ranges::minmax(day);
  if (high - low <= min_swing * high) return std::nullopt;
  const auto is_quiet = [&](int hour) { return day.at((hour + 24) % 24) <= low + ((high - low) / 4); };
  int start = static_cast<int>(std::ranges::min_element(day) - day.begin());
  int end = start + 1;
  while (is_quiet(start - 1)) --start;
  while (is_quiet(end)) ++end;
  const int hours = end - start;
  start = (start + 24) % 24;

  const auto offset = options.zone_offset(options.now);
  const Time local = options.now + offset;
  Time next = std::chrono::floor<std::chrono::days>(local) - 24h + std::chrono::hours{start};
  while (next + std::chrono::hours{hours} <= local) next += 24h;
  const std::size_t hour_now = Calendar::hour_of_week_at(local.time_since_epoch() / slot_length);
  return OffPeak{start, (start + hours) % 24, next - options.zone_offset(next - offset),
                 week.at(hour_now).value_or(day.at(hour_now % 24)) >= high - ((high - low) / 4)};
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

// The peaks of the days since the last long gap. One that is mostly missing may lack its peak.
Curve trend_points(CurveView load, const Calendar& calendar) {
  Curve peaks;
  for (const auto day : load | std::views::chunk_by([&](const Point& left, const Point& right) {
                          return calendar.day(left.slot) == calendar.day(right.slot);
                        })) {
    if (std::cmp_less(day.size(), slots_per_day * 3 / 4)) continue;
    if (!peaks.empty() && day.front().slot - peaks.back().slot > longest_trend_gap) peaks.clear();
    peaks.emplace_back(day.front().slot, *quantile_of(day, 1));
  }
  return peaks;
}

}  // namespace

void add_seasonality(WorkloadPlan& plan, CurveView load, const Context& context) {
  if (!context.demands->is_dated()) return;
  std::array<Rollup, hours_per_week> week;
  std::array<Rollup, 24> hours;
  for (const Point& point : load)
    week.at(context.calendar.hour_of_week(point.slot)).add(point.value, slot_length);
  for (std::size_t hour = 0; hour < hours_per_week; ++hour) {
    plan.week.at(hour) = week.at(hour).mean();
    plan.week_peaks.at(hour) = week.at(hour).max();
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
  if (daily >= min_daily_share * all) plan.off_peak = off_peak_of(day, plan.week, *context.options);
}

void add_trend(WorkloadPlan& plan, CurveView load, const Context& context) {
  const Demand& demand = *plan.demand;
  Trend& trend = plan.trend;
  const Curve down = curve_of(demand, [&](Slot slot) {
    return demand.at(Gpus, slot).times(0) + demand.at(DownGpus, slot).value_or(0);
  });
  trend.uptime_pct =
      mean_of(down).times(
          -100 / mean_of(curve_of(demand, [&](Slot slot) { return demand.at(Gpus, slot); })).value_or(1)) +
      100.0;
  // A GPU that is down may show only as a gap.
  if (demand.has(AbsentGpus) && !demand.has(DownGpus)) trend.uptime_pct = {};
  trend.throughput_drift_pct = drift_pct(curve_of(demand, Tokens));
  trend.first_token_drift_pct = drift_pct(mean_curve(demand, FirstToken, FirstTokenServers));
  trend.per_token_drift_pct = drift_pct(mean_curve(demand, PerToken, PerTokenServers));

  const Curve peaks = trend_points(load, context.calendar);
  if (peaks.size() < min_trend_days || plan.has_finished) return;
  const auto count = static_cast<double>(peaks.size());
  const auto day_of = [&](const Point& point) {
    return static_cast<double>(point.slot - demand.end) / slots_per_day;
  };
  const auto sum = [&](const auto& term) {
    return std::ranges::fold_left(peaks | std::views::transform(term), 0.0, std::plus{});
  };
  const double mean_day = sum(day_of) / count;
  const double mean_peak = *mean_of(peaks);
  const double spread = sum([&](const Point& point) { return std::pow(day_of(point) - mean_day, 2); });
  const double slope =
      sum([&](const Point& point) { return (day_of(point) - mean_day) * (point.value - mean_peak); }) /
      spread;
  const double residue = sum([&](const Point& point) {
    return std::pow(point.value - mean_peak - (slope * (day_of(point) - mean_day)), 2);
  });
  const double error = 2 * std::sqrt(residue / (count - 2) / spread);
  trend.gpus_per_month = slope * days_per_month;
  trend.uncertainty = error * days_per_month;

  const Reading allocated = plan.resources[GpuResource].allocated;
  if (slope <= error || !allocated || !context.demands->is_dated()) return;
  const auto date_at = [&](double gpus_per_day) -> std::optional<Time> {
    const double days = std::max(0.0, mean_day + (((*allocated / headroom) - mean_peak) / gpus_per_day));
    if (days > furthest_days) return std::nullopt;
    return start_of(demand.end + static_cast<Slot>(days * slots_per_day));
  };
  trend.runs_out = date_at(slope);
  if (!trend.runs_out) return;
  trend.earliest = date_at(slope + error);
  trend.latest = date_at(slope - error);
}

}  // namespace gpusol::planning
