#pragma once

#include "analysis/plan/curve.hpp"

namespace gpusol::planning {

inline constexpr double days_per_month = 730.0 / 24;

/// How high a resource's use has been, and how high it may be in the month after the data.
struct Forecast {
  Point peak{};           ///< The highest in the data.
  double present_peak{};  ///< What the days that stood out would reach with today's users, on the busiest
                          ///< weekday.
  double likely_peak{};   ///< In a month, if steady growth goes on in a line. A size is raised for this.
  double
      cautious_peak{};  ///< If any growth compounds, and a jump of the last hours stays. No cut goes below.
  bool has_jumped = false;               ///< Such a jump is what sets the cautious peak.
  Reading growth_per_day, growth_error;  ///< Of the daily peak. The second is two standard errors.
};

/// Only the peak, for a workload that has finished. The curve must have a point.
Forecast peak_of(CurveView used);

/// The curve must have a point. Only traffic has usual hours and days, from which a jump or a month's end
/// stands out.
Forecast forecast_of(CurveView used, bool follows_traffic);

}  // namespace gpusol::planning
