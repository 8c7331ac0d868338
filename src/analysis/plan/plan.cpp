#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/plan/naming.hpp"
#include "analysis/plan/rules.hpp"
#include "analysis/plan/words.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

using Accounts = std::map<std::string, LedgerSum>;

/// Stands for the work on GPUs that no known workload held, on nodes that have workloads.
const Demand& unowned_demand() {
  static const Demand demand{.name = "(no owner)", .is_single = false, .first = 0};
  return demand;
}

/// The ledger's sums by the keys of the groups. Those of no group have the empty key.
Accounts accounts_of(const DemandTable& demands, GroupBy by, const Prices& prices) {
  const auto& groups = by == GroupBy::Workload ? demands.workloads() : demands.groups();
  return demands.ledger().sums_by(
      [&](const LedgerEntry& entry) {
        const std::string key = by == GroupBy::Node || entry.holder.id.empty()
                                    ? machine_key(entry.node)
                                    : group_key(name_group(by, entry.node, entry.holder));
        return groups.contains(key) ? key : "";
      },
      prices);
}

WorkloadPlan plan_with_hours(const Demand& demand, const LedgerSum& account, const Context& context) {
  const auto cost = account.cost();
  const Reading price = cost ? Reading{cost->installed() / account.hours.installed()}
                             : context.options->price.of(demand.gpu_name);
  WorkloadPlan plan = plan_workload(demand, price, context);
  plan.account = account;
  return plan;
}

std::vector<WorkloadPlan> plan_groups(const DemandTable& demands, GroupBy by, const Context& context) {
  const auto& groups = by == GroupBy::Workload ? demands.workloads() : demands.groups();
  Accounts accounts = accounts_of(demands, by, context.options->price);
  std::vector<WorkloadPlan> plans;
  plans.reserve(groups.size() + 1);
  for (const auto& [key, demand] : groups) plans.push_back(plan_with_hours(demand, accounts[key], context));
  std::ranges::stable_sort(plans, std::greater{}, [](const WorkloadPlan& own) {
    return std::pair{std::round(100 * own.account.hours.idle), own.gpu_hours};
  });
  if (accounts[""].hours.allocated() > 0)
    plans.push_back(plan_with_hours(unowned_demand(), accounts[""], context));
  return plans;
}

/// Gives each group the advice of its workloads, in place of its own.
void hand_advice_to_groups(std::span<WorkloadPlan> workloads, std::span<WorkloadPlan> groups) {
  std::map<const Demand*, WorkloadPlan*> places;
  for (WorkloadPlan& group : groups) {
    group.advice.clear();
    places[group.demand] = &group;
  }
  for (WorkloadPlan& own : workloads) {
    if (const auto place = places.find(own.demand->group); place != places.end())
      place->second->advice.append_range(own.advice | std::views::as_rvalue);
  }
}

std::optional<Advice> release_advice(const DemandTable& demands, const Context& context) {
  std::vector<std::string> names;
  double gpus = 0;
  Reading cost = 0.0;
  for (const Demand& node : demands.empty_nodes()) {
    const Curve load = curve_of(node, Load);
    if (context.options->is_partial || node.end + slots_per_day < context.span.end ||
        !why_no_cut({.demand = &node, .kind = Kind::Serving}, load, context).empty())
      continue;
    const double count = current_size(curve_of(node, Gpus), false).value_or(0);
    names.push_back(node.name);
    gpus += count;
    cost = cost + context.options->price.of(node.gpu_name).times(count * hours_per_month);
  }
  if (names.empty()) return std::nullopt;
  return Advice{
      .id = "release",
      .title = fmt::format("Give back {} with {}", counted(names.size(), "empty node"),
                           amount_words(gpus, "GPUs")),
      .summary = fmt::format("Nothing ran on these for a week or more: {}.", listed(names)),
      .steps = {{"Check that no work waits for them. A taint, a drain or a fault can keep jobs off a node."},
                {"Unless they are spares, take them out of the cluster, or let it scale down."}},
      .saving = {gpus * hours_per_month, cost}};
}

void add_up_savings(Plan& plan) {
  plan.saved = plan.added = {0.0, plan.options.price.empty() ? Reading{} : 0.0};
  for (const Advice* action : plan.actions()) {
    const double hours = action->saving.gpu_hours.value_or(0);
    if (hours == 0) continue;
    PricedHours& sum = hours > 0 ? plan.saved : plan.added;
    sum = {sum.gpu_hours + std::abs(hours), sum.cost + action->saving.cost.times(hours > 0 ? 1 : -1)};
  }
}

}  // namespace

std::vector<const Advice*> Plan::actions() const {
  std::vector<const Advice*> all;
  if (release) all.push_back(&*release);
  for (const WorkloadPlan& own : workloads) {
    for (const Advice& advice : own.advice) all.push_back(&advice);
  }
  std::ranges::stable_sort(all, std::greater{}, [this](const Advice* advice) {
    const PricedHours& saving = advice->saving;
    return std::abs((saved.cost ? saving.cost : saving.gpu_hours).value_or(0));
  });
  return all;
}

std::optional<Seconds> Plan::age() const {
  const DataSpan span = demands->span();
  if (!span.is_dated) return std::nullopt;
  return std::max<Seconds>(Seconds::zero(), options.now - start_of(span.end));
}

Plan make_plan(const DemandTable& demands, PlanOptions options) {
  Plan plan{&demands, std::move(options)};
  const Context context{demands.span(), plan.options};
  plan.total = demands.ledger().total(plan.options.price);
  plan.workloads = plan_groups(demands, GroupBy::Workload, context);
  add_sharing(plan.workloads);
  if (demands.by() != GroupBy::Workload) {
    std::vector<WorkloadPlan> workloads =
        std::exchange(plan.workloads, plan_groups(demands, demands.by(), context));
    hand_advice_to_groups(workloads, plan.workloads);
  }
  plan.release = release_advice(demands, context);
  add_up_savings(plan);
  return plan;
}

void add_plan_notes(const Plan& plan, Notices& notices) {
  const DemandTable& demands = *plan.demands;
  const auto note = [&](bool applies, const char* id, std::string message) {
    if (applies) notices.notes.emplace_back(id, std::move(message));
  };
  Seconds coarsest = slot_length;
  for (const WorkloadPlan& own : plan.workloads) {
    coarsest = std::max(coarsest, own.demand->resolution);
  }
  note(coarsest > slot_length, "coarse-source",
       fmt::format("Some samples are {} apart, so a shorter peak may not show.", duration(coarsest)));
  note(std::ranges::contains(plan.workloads, std::optional{Basis::Busy}, &WorkloadPlan::basis), "busy-basis",
       "Where the load is busy time, it may overstate the need, since a GPU is busy whenever any kernel "
       "runs.");
  note(!demands.span().is_dated, "no-dates", "The source has no dates, so the plan has no hours of the day.");
  note(demands.is_coarsened(), "hourly-peaks",
       "In a fleet this large, the percentiles of memory, CPU, network and storage are those of each hour's "
       "peak.");
  note(
      demands.has_stray_samples(), "stray-samples",
      "Samples that lie half a year or more from the rest were left out. Their clock may not have been set.");
  note(demands.is_cut_short(), "too-long",
       "Samples over three years after the first were left out. Choose a span that starts later.");
}

}  // namespace gpusol::planning
