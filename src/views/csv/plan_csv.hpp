#pragma once

#include "analysis/sizing/plan.hpp"

namespace gpusol {

/// A header, and a row for each workload and resource.
std::string plan_csv(const sizing::Plan& plan);

}  // namespace gpusol
