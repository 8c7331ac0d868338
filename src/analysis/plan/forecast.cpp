#include "analysis/plan/forecast.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/statistics.hpp"

namespace gpusol::planning {
namespace {

constexpr std::size_t days_per_week = 7, max_trend_days = 35;

// A day on which nearly nothing runs says little about the others.
constexpr double min_weekday_share = 1.0 / 3;

// A day stands out when its peak is this far above those around it.
constexpr double unusual_day = 1.2;

// A jump must stand out from the usual for its hours, and from the noise of a quiet night.
constexpr double min_jump = 1.3, min_jump_share = 0.1;
// A load that has just jumped is often still rising.
constexpr double jump_margin = 1.5;

/// The peak of each 24 hours, the latest first. A day that is mostly missing may lack its peak, and has none.
using DayPeaks = std::vector<Reading>;

CurveView slots_between(CurveView curve, Slot first, Slot end) {
  const CurveView rest = since(curve, first);
  return rest.first(rest.size() - since(rest, end).size());
}

DayPeaks day_peaks_of(CurveView used) {
  DayPeaks days;
  for (Slot end = used.back().slot + 1; end > used.front().slot && days.size() < max_trend_days;
       end -= slots_per_day) {
    const CurveView day = slots_between(used, end - slots_per_day, end);
    days.push_back(std::cmp_less(day.size(), slots_per_day * 3 / 4) ? Reading{} : quantile_of(day, 1));
  }
  while (!days.empty() && !days.back()) days.pop_back();
  return days;
}

/// The median of that many days from `latest` back, or of the nearest such days that are in the data.
double usual_peak(const DayPeaks& days, std::size_t latest, std::size_t count) {
  latest = std::min(latest, days.size() - std::min(days.size(), count));
  std::vector<double> peaks;
  for (std::size_t day = latest; day < std::min(days.size(), latest + count); ++day) {
    if (days[day]) peaks.push_back(*days[day]);
  }
  return peaks.empty() ? 0 : median(std::move(peaks));
}

double usual_peak_around(const DayPeaks& days, std::size_t day, std::size_t count) {
  return usual_peak(days, day - std::min(day, count / 2), count);
}

/// What each day's peak would have been on the busiest day of the week.
DayPeaks without_weekly_cycle(DayPeaks days) {
  if (days.size() < 2 * days_per_week) return days;
  std::array<double, days_per_week> shares{};
  for (std::size_t weekday = 0; weekday < days_per_week; ++weekday) {
    std::vector<double> seen;
    for (std::size_t day = weekday; day < days.size(); day += days_per_week) {
      const double week = usual_peak_around(days, day, days_per_week);
      if (days[day] && week > 0) seen.push_back(*days[day] / week);
    }
    shares.at(weekday) = seen.size() < 2 ? 1 : quantile(std::move(seen), 0.5);
  }
  const double busiest = std::ranges::max(shares);
  for (std::size_t day = 0; day < days.size() && busiest > 0; ++day)
    days[day] = days[day].times(1 / std::max(min_weekday_share, shares.at(day % days_per_week) / busiest));
  return days;
}

struct Slope {
  double per_day = 0, error = 0;
  double rate = 0;  ///< The median change a day, relative to the level at that time.
  std::size_t pairs = 0;
};

// The mean of the middle half of the changes between days that lie `lag` apart. A lag of a week cancels the
// weekly cycle, and the middle half leaves out a month's end and a launch.
Slope slope_of(std::span<const Reading> days, std::size_t lag) {
  std::vector<double> changes;
  std::vector<double> rates;
  for (std::size_t day = 0; day + lag < days.size(); ++day) {
    if (!days[day] || !days[day + lag]) continue;
    changes.push_back((*days[day] - *days[day + lag]) / static_cast<double>(lag));
    rates.push_back(changes.back() / std::max(1e-9, (*days[day] + *days[day + lag]) / 2));
  }
  if (changes.size() < 3) return {};
  std::ranges::sort(changes);
  const std::size_t trimmed = changes.size() / 4;
  const auto middle = std::span{changes}.subspan(trimmed, changes.size() - (2 * trimmed));
  const auto kept = static_cast<double>(middle.size());
  const double mean = std::ranges::fold_left(middle, 0.0, std::plus{}) / kept;
  // Yuen's standard error of a trimmed mean.
  double squares = 0;
  for (const double change : changes)
    squares += std::pow(std::clamp(change, middle.front(), middle.back()) - mean, 2);
  return {mean, 2 * std::sqrt(squares / (kept * (kept - 1))), median(std::move(rates)), changes.size()};
}

/// Both rates are relative, and for a day.
struct Growth {
  Slope trend;
  double steady_rate = 0;   ///< What cannot be one step up.
  double highest_rate = 0;  ///< The most that the days support.
};

Growth growth_of(const DayPeaks& days) {
  const Slope daily = slope_of(days, 1);
  const Slope weekly = slope_of(days, days_per_week);
  if (weekly.pairs == 0 && daily.pairs < 4) return {};
  Growth growth{.trend = weekly.pairs > 0 ? weekly : daily};
  const Slope& trend = growth.trend;
  const double rate = std::max(0.0, trend.rate);
  const bool is_clear = trend.per_day > trend.error;
  if (is_clear || trend.pairs >= 2 * days_per_week) growth.highest_rate = rate;
  // One step changes seven weekly pairs, which are a minority only when there are many.
  if (trend.pairs >= 3 * days_per_week) {
    growth.steady_rate = trend.per_day > trend.error / 2 ? rate : 0;
  } else if (is_clear) {
    // The last week's median is the level of three days ago.
    const double level = usual_peak(days, 0, days_per_week) + (3 * trend.per_day);
    growth.steady_rate = std::clamp(2 * daily.per_day, 0.0, trend.per_day) / std::max(level, 1e-9);
  }
  // Growth may have begun lately.
  const Slope lately =
      slope_of(std::span{days}.first(std::min(days.size(), 2 * days_per_week)), days_per_week);
  if (lately.per_day > 2 * lately.error && lately.rate > 0.01)
    growth.highest_rate = std::max(growth.highest_rate, lately.rate);
  return growth;
}

// The factor by which the last hours are above what is usual for them, or 0 if they do not stand out. A
// launch at night passes no peak until the next day.
double jump_of(CurveView used, double usual_day_peak, Slot length) {
  const Slot end = used.back().slot + 1;
  const auto mean_on = [&](Slot day) {
    return mean_of(slots_between(used, end - length - (day * slots_per_day), end - (day * slots_per_day)));
  };
  std::vector<double> earlier;
  for (Slot day = 3; day <= 14; ++day) {
    if (const Reading mean = mean_on(day)) earlier.push_back(*mean);
  }
  if (earlier.empty()) return 0;
  // A weekend is compared with the last, and a weekday with weekdays.
  const double usual = std::min(quantile(std::move(earlier), 0.75), mean_on(7).value_or(INFINITY));
  const double noise = (min_jump_share * usual_day_peak) + 1e-9;
  const double now = *mean_on(0);
  return now < min_jump * usual || now - usual < noise ? 0 : now / std::max(usual, noise);
}

}  // namespace

Forecast peak_of(CurveView used) {
  const Point peak = *std::ranges::max_element(used, {}, &Point::value);
  return {.peak = peak, .present_peak = peak.value, .likely_peak = peak.value, .cautious_peak = peak.value};
}

Forecast forecast_of(CurveView used, bool follows_traffic) {
  Forecast forecast = peak_of(used);
  const DayPeaks days = day_peaks_of(used);
  const Growth growth = growth_of(days);
  if (growth.trend.pairs > 0) {
    forecast.growth_per_day = growth.trend.per_day;
    forecast.growth_error = growth.trend.error;
  }
  const DayPeaks even = without_weekly_cycle(days);
  const double now = usual_peak(even, 0, days_per_week);
  const double lately = std::max(now, usual_peak(even, 0, 3));
  double highest_multiple = 1;
  for (std::size_t day = 0; day < days.size(); ++day) {
    if (!days[day]) continue;
    // A day that stood out, such as a month's end, may come again on a busier weekday and with more users.
    const double then = usual_peak_around(even, day, 5);
    const double multiple =
        follows_traffic && then > 0 && *even[day] > unusual_day * then ? *even[day] / then : 0;
    const double ahead = days_per_month + static_cast<double>(std::min(day, days_per_week));
    highest_multiple = std::max(highest_multiple, multiple);
    forecast.cautious_peak = std::max(forecast.cautious_peak, std::max(*days[day], multiple * lately) *
                                                                  std::exp(growth.highest_rate * ahead));
    // A day from before the workload had its users says too little about them to buy GPUs for.
    if (then < now / 4 || multiple > 4) continue;
    const double peak = std::max(*days[day], multiple * now);
    forecast.present_peak = std::max(forecast.present_peak, peak);
    forecast.likely_peak = std::max(forecast.likely_peak, peak * (1 + (growth.steady_rate * ahead)));
  }
  const double before = usual_peak(even, 3, days_per_week);
  const double jump =
      std::max(jump_of(used, before, 2 * slots_per_hour), jump_of(used, before, slots_per_day));
  const double jumped = follows_traffic ? jump * before * std::max(jump_margin, highest_multiple) : 0;
  forecast.has_jumped = jumped > forecast.cautious_peak;
  forecast.cautious_peak = std::max({forecast.cautious_peak, forecast.likely_peak, jumped});
  return forecast;
}

}  // namespace gpusol::planning
