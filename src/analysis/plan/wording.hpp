#pragma once

#include "analysis/plan/plan.hpp"

// A plan in sentences. The terminal, the page and the JSON only lay them out.
namespace gpusol::planning {

/// What the actions save in a month, or why there are none.
std::string headline_of(const Plan& plan);

/// What the data covers and how old it is, where its GPU-hours went, and how many workloads have each
/// verdict.
std::vector<std::string> summary_of(const Plan& plan);

/// A user, else a namespace, else whoever runs the machine.
std::string owner_of(const Demand* subject);

/// "Saves about 730 GPU-hours ($1,825) a month." Empty without a figure.
std::string saving_words(const Advice& advice, const PlanOptions& options);

/// "This is a server, since its pods are a Deployment's. Its load is …"
std::string description_of(const WorkloadPlan& own);

struct PlanFact {
  std::string_view title;
  std::string text;
};

/// The way to each target, its timing, the load now, the trend and the hours.
std::vector<PlanFact> facts_of(const WorkloadPlan& own, const Plan& plan);

}  // namespace gpusol::planning
