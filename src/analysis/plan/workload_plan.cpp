#include <algorithm>

#include "analysis/plan/rules.hpp"

namespace gpusol::planning {
namespace {

// A workload that has been gone for this long at the end of the data has ended.
constexpr Slot absence = 3;

constexpr double max_queue_pct = 1;

bool has_queued(const Demand& demand, const Service& service) {
  if (service.queue_pct.value_or(0) == 0) return false;
  const Curve queues = curve_of(demand, Queues);
  return *service.queue_pct > max_queue_pct || most_slots_above(queues, 0) >= full_slots ||
         most_slots_above(since(queues, demand.end - slots_per_day), 0) > 0;
}

}  // namespace

WorkloadPlan plan_workload(const Demand& demand, Reading price, const Context& context) {
  WorkloadPlan plan{.demand = &demand, .price = price, .service = service_of(demand, demand.first)};
  const Curve load = curve_of(demand, Load);
  const Curve gpus = curve_of(demand, Gpus);
  infer_kind(plan, load, context);
  const bool is_gone =
      demand.end + std::max<Slot>(absence, 2 * static_cast<Slot>(demand.resolution / slot_length)) <=
      context.span.end;
  plan.has_finished =
      demand.is_single && !demand.is_machine && plan.kind != Kind::Serving && (demand.has_ended || is_gone);
  plan.is_running = !plan.has_finished && demand.has(Nodes) && demand.end + slots_per_day >= context.span.end;
  plan.covered_hours = static_cast<double>(curve_of(demand, Nodes).size()) * slot_hours;
  plan.gpu_hours = mean_of(gpus).value_or(0) * static_cast<double>(gpus.size()) * slot_hours;
  plan.members = current_size(curve_of(demand, Members), plan.has_finished);
  plan.max_held = quantile_of(curve_of(demand, HeldGpus), 1);
  if (!load.empty()) {
    plan.basis =
        static_cast<Basis>(std::ranges::max_element(demand.basis_slots) - demand.basis_slots.begin());
    if (!is_gone) plan.load_now = load.back().value;
  }
  plan.has_queued = has_queued(demand, plan.service);
  plan.why_no_cut = why_no_cut(plan, load, context);
  plan.unused = unused_gpus_of(plan, load);
  size_resources(plan, context);
  add_seasonality(plan, load, context);
  add_trend(plan, context);
  add_advice(plan, load, context);
  add_first_step(plan);
  return plan;
}

}  // namespace gpusol::planning
