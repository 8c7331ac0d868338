#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/plan/rules.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

// A workload that has been gone for this long at the end of the data has ended.
constexpr Slot absence = 3;

WorkloadPlan plan_for(const Demand& demand, const Context& context) {
  WorkloadPlan plan{.demand = &demand, .service = service_of(demand, demand.first)};
  const Curve load = curve_of(demand, Load);
  const Curve gpus = curve_of(demand, Gpus);
  infer_kind(plan, load, context);
  const bool is_gone =
      demand.end + std::max<Slot>(absence, 2 * static_cast<Slot>(demand.resolution / slot_length)) <=
      context.demands->end();
  plan.has_finished =
      demand.is_single && !demand.is_machine && plan.kind != Kind::Serving && (demand.has_ended || is_gone);
  plan.covered_hours = static_cast<double>(curve_of(demand, Nodes).size()) * slot_hours;
  plan.gpu_hours = mean_of(gpus).value_or(0) * static_cast<double>(gpus.size()) * slot_hours;
  plan.members = current_size(curve_of(demand, Members), plan.has_finished);
  plan.max_held = quantile_of(curve_of(demand, HeldGpus), 1);
  if (!load.empty()) {
    plan.basis =
        static_cast<Basis>(std::ranges::max_element(demand.basis_slots) - demand.basis_slots.begin());
    if (!is_gone) plan.load_now = load.back().value;
  }
  size_resources(plan, context);
  add_seasonality(plan, load, context);
  add_trend(plan, load, context);

  const Resource& gpu = plan.resources[GpuResource];
  if (gpu.verdict == Verdict::Over) {
    for (const Point& size : gpus)
      plan.wasted_gpu_hours += std::max(0.0, std::min(size.value, *gpu.allocated) - *gpu.target) * slot_hours;
  }
  add_advice(plan, context);
  add_first_step(plan);
  if (!plan.has_finished && !is_gone) {
    plan.gpu_hours_per_month = plan.gpu_hours * hours_per_month / plan.covered_hours;
    plan.spare_gpu_hours_per_month = plan.known_waste().times(hours_per_month / plan.covered_hours);
  }
  return plan;
}

}  // namespace

Plan make_plan(const DemandTable& demands, PlanOptions options) {
  Plan plan{&demands, std::move(options)};
  const Context context{&demands, &plan.options, Calendar{demands, plan.options}};
  plan.workloads.reserve(demands.groups().size());
  for (const Demand& demand : demands.groups() | std::views::values)
    plan.workloads.push_back(plan_for(demand, context));
  std::ranges::stable_sort(plan.workloads, std::greater{}, [](const WorkloadPlan& entry) {
    return std::pair{entry.wasted_gpu_hours, entry.gpu_hours};
  });
  if (!plan.options.is_partial) add_sharing(plan.workloads);
  return plan;
}

void add_plan_notes(const Plan& plan, Notices& notices) {
  Seconds coarsest = slot_length;
  for (const WorkloadPlan& workload : plan.workloads)
    coarsest = std::max(coarsest, workload.demand->resolution);
  if (coarsest > slot_length) {
    notices.notes.emplace_back(
        "coarse-source",
        fmt::format("Some samples are {} apart, so a shorter peak may not show.", duration(coarsest)));
  }
  if (std::ranges::contains(plan.workloads, std::optional{Basis::Busy}, &WorkloadPlan::basis)) {
    notices.notes.emplace_back(
        "busy-basis",
        "Where the load is busy time, it may overstate the need: a GPU is busy whenever any kernel runs.");
  }
  if (!plan.demands->is_dated())
    notices.notes.emplace_back("no-dates", "The source has no dates, so there are no hours of the day.");
  if (plan.demands->is_cut_short())
    notices.notes.emplace_back(
        "too-long", "Samples over three years from the first were left out. Choose a part with --from.");
}

}  // namespace gpusol::planning
