#pragma once

#include "analysis/sizing/follow_up.hpp"
#include "platform/result.hpp"

namespace gpusol {

/// Reads back what `plan --json` wrote. Only workloads that were to change are kept.
Result<sizing::EarlierPlan> read_earlier_plan(const std::string& path);

}  // namespace gpusol
