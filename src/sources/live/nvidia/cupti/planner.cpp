#include "sources/live/nvidia/cupti/planner.hpp"

#include <set>

#include "base/strings.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::string_view share_of_peak = ".avg.pct_of_peak_sustained_elapsed";

// "TriageCompute" in "TPC.TriageCompute.sm__cycles_active". The names of one group fit together.
std::string_view group_in(std::string_view name) {
  const auto start = name.find("Triage");
  if (start == std::string_view::npos) return {};
  name.remove_prefix(start);
  return take_until(name, '.');
}

// For each of the role's base metrics, the group's name for it and then the plain one.
std::vector<std::string> candidates_for(const Role& role, std::string_view group,
                                        const std::vector<std::string>& names) {
  std::vector<std::string> found;
  for (const auto base : role.candidates) {
    for (const auto wanted_group : std::set<std::string_view, std::greater<>>{group, ""}) {
      for (const std::string_view name : names) {
        if (name.substr(name.rfind('.') + 1) == base && group_in(name) == wanted_group)
          found.push_back(fmt::format("{}{}", name, share_of_peak));
      }
    }
  }
  return found;
}

CuptiResult<std::size_t> passes_for(const Cupti& cupti, const Chip& chip,
                                    const std::vector<std::string>& metrics) {
  auto names = c_strings(metrics);
  return Scheduler::open(cupti, chip)
      .and_then([&](Scheduler scheduler) { return scheduler.schedule(names); })
      .transform([](const Schedule& schedule) { return schedule.passes; });
}

// A set that CUPTI refuses outright does not fit. That is an error only when nothing else does.
CuptiResult<Plan> plan_group(const Cupti& cupti, const Chip& chip, std::string_view group,
                             const std::vector<std::string>& names) {
  Plan plan;
  std::optional<CuptiError> refusal;
  for (const Role& role : roles) {
    for (auto& candidate : candidates_for(role, group, names)) {
      plan.metrics.push_back(std::move(candidate));
      const auto passes = passes_for(cupti, chip, plan.metrics);
      if (!passes) refusal = passes.error();
      if (passes == 1U) {
        plan.roles.push_back(&role);
        plan.passes = *passes;
        break;
      }
      plan.metrics.pop_back();
    }
  }
  if (plan.roles.empty() && refusal) return std::unexpected{*refusal};
  return plan;
}

}  // namespace

CuptiResult<Plan> plan_one_pass(const Cupti& cupti, const Chip& chip) {
  const auto names = Scheduler::open(cupti, chip).and_then(&Scheduler::base_metrics);
  if (!names) return std::unexpected{names.error()};
  std::set<std::string_view> named;
  for (const auto& name : *names) named.insert(group_in(name));
  named.erase("");
  // A set of NVIDIA's own layout wins a tie.
  std::vector<std::string_view> groups(named.begin(), named.end());
  groups.emplace_back();

  CuptiResult<Plan> best;
  const auto filled = [](const CuptiResult<Plan>& plan) { return plan ? plan->roles.size() : 0; };
  for (const auto group : groups) {
    if (filled(best) == roles.size()) break;
    if (auto plan = plan_group(cupti, chip, group, *names); filled(best) == 0 || filled(plan) > filled(best))
      best = std::move(plan);
  }
  return best;
}

}  // namespace gpusol::nvidia
