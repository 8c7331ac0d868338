#pragma once

#include "analysis/plan/plan.hpp"

// `plan --check`: what a step has done.
namespace gpusol::planning {

/// What an earlier plan said about a workload that was to change.
struct Expectation {
  std::string name;
  Kind kind;
  std::array<Reading, ResourceCount> allocated, targets;
  Service service;
};

struct EarlierPlan {
  GroupBy by;
  Time to;
  std::vector<Expectation> workloads;
};

enum class Decision : std::uint8_t { GoOn, Hold, RollBack };
inline constexpr auto decision_names = std::to_array<std::string_view>({"go-on", "hold", "roll-back"});

struct StepCheck {
  std::string name;
  Decision decision = Decision::Hold;
  std::vector<std::string> reasons, next_steps;
  std::optional<Time> step_at;
  std::array<Reading, ResourceCount> allocated, next_sizes;
  Service before, after;
};

std::vector<StepCheck> check_step(const EarlierPlan& earlier, const DemandTable& demands,
                                  const PlanOptions& options);

}  // namespace gpusol::planning
