#pragma once

#include "analysis/plan/plan.hpp"

namespace gpusol {

/// A header, and a row for each workload and resource.
std::string plan_csv(const planning::Plan& plan);

}  // namespace gpusol
