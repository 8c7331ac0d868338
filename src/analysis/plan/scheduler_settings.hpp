#pragma once

#include "analysis/plan/plan.hpp"

// Text for schedulers. It is only ever printed.
namespace gpusol::planning {

std::string autoscaler_settings(const WorkloadPlan& plan, double min_count, double max);
std::string time_slicing_settings(double sharers);

}  // namespace gpusol::planning
