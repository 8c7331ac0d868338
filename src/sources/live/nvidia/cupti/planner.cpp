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
std::vector<std::string> candidates_for(const Role& role, const Chip& chip, std::string_view group,
                                        const std::vector<std::string>& names) {
  std::vector<std::string> found;
  const bool is_turings = chip.name.starts_with("TU") && !role.on_turing.empty();
  for (const auto base :
       is_turings ? std::span{&role.on_turing, 1} : std::span<const std::string_view>{role.candidates}) {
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
    for (auto& candidate : candidates_for(role, chip, group, names)) {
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

// The tensor pipe, which is the first role, is worth more than all the others. Then comes the count of roles,
// and then their order of importance.
std::size_t worth(const CuptiResult<Plan>& plan) {
  if (!plan || plan->roles.empty()) return 0;
  std::size_t sum = (plan->roles.size() + (plan->roles.front() == roles.data() ? roles.size() : 0))
                    << roles.size();
  for (const Role* role : plan->roles) sum += std::size_t{1} << static_cast<unsigned>(&roles.back() - role);
  return sum;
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
  for (const auto group : groups) {
    if (best && best->roles.size() == roles.size()) break;
    if (auto plan = plan_group(cupti, chip, group, *names); worth(best) == 0 || worth(plan) > worth(best))
      best = std::move(plan);
  }
  return best;
}

}  // namespace gpusol::nvidia
