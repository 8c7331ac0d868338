#pragma once

#include "analysis/plan/autoscaler.hpp"
#include "analysis/plan/plan.hpp"

// Text for schedulers. It is only ever printed. Each is empty where the scheduler is not known.
namespace gpusol::planning {

/// The size of each resource after a step. Those that stay as they are have none.
using Sizes = std::array<Reading, ResourceCount>;

std::string resize_settings(const WorkloadPlan& plan, const Sizes& sizes);

/// A KEDA rule, which asks for the series that the load was read from.
std::string autoscaler_settings(const WorkloadPlan& plan, const Autoscaler& rule);

std::string time_slicing_settings(double sharers);

}  // namespace gpusol::planning
