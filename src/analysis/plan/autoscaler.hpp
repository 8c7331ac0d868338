#pragma once

#include "analysis/plan/curve.hpp"

namespace gpusol::planning {

/// The load for each replica that the printed rule aims at.
inline constexpr double autoscaler_share = 0.75;

/// The rule keeps a replica for this long after the load has fallen.
inline constexpr Slot scale_down_slots = 6;

/// A rule that follows the load, and what it would have done in the data.
struct Autoscaler {
  double min_replicas = 1, max_replicas = 1;
  double mean_replicas = 0;
  std::vector<double> replicas_by_hour;  ///< The most in each hour of the week.
};

/// Factors by which the load is higher in a month.
struct LoadGrowth {
  double likely = 1, cautious = 1;
};

/// `load` counts in replicas. The rule's minimum is raised until it
/// covers every rise in the data that came faster than a replica starts.
Autoscaler fit_autoscaler(CurveView load, LoadGrowth growth, Autoscaler limits, const Calendar& calendar);

}  // namespace gpusol::planning
