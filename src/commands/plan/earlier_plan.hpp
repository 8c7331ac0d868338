#pragma once

#include "analysis/plan/step_check.hpp"
#include "base/result.hpp"

namespace gpusol {

/// Reads back what `plan --json` wrote. Only workloads that were to change are kept.
Result<planning::EarlierPlan> read_earlier_plan(const std::string& path);

}  // namespace gpusol
