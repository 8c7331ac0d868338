#pragma once

#include "analysis/plan/plan.hpp"

// The advice that takes a workload to its targets, with every step.
namespace gpusol::planning {

/// "from 01:00 to 07:00"
std::string window_words(const OffPeak& window);

/// Nothing unless its GPUs, CPU or memory are `over`.
std::optional<Advice> cut_advice(const WorkloadPlan& plan);

/// Nothing unless a resource is `under`.
std::optional<Advice> raise_advice(const WorkloadPlan& plan);

}  // namespace gpusol::planning
