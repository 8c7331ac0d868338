#pragma once

#include "analysis/sizing/plan.hpp"

// Text for schedulers. It is only ever printed.
namespace gpusol::sizing {

std::string autoscaler_settings(const WorkloadPlan& plan, double fewest, double most);
std::string time_slicing_settings(double sharers);

}  // namespace gpusol::sizing
