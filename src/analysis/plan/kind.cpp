#include <algorithm>

#include "analysis/plan/rules.hpp"

namespace gpusol::planning {
namespace {

bool is_named_like_development(const Demand& demand) {
  return std::ranges::any_of(
      std::array{"notebook", "jupyter", "ipykernel", "code-server", "vscode", "interactive", "devbox"},
      [&](const char* word) { return demand.name.contains(word) || demand.object.contains(word); });
}

// The share of the time with work in which only some of its GPUs had any.
double uneven_share(const Demand& demand) {
  return mean_of(curve_of(demand,
                          [&](Slot slot) -> Reading {
                            const double working =
                                demand.at(HeldGpus, slot).value_or(0) - demand.at(IdleGpus, slot).value_or(0);
                            if (working < 0.5) return {};
                            return working < demand.at(Gpus, slot).value_or(0) -
                                                 demand.at(UnreadGpus, slot).value_or(0) - 0.5
                                       ? 1.0
                                       : 0.0;
                          }))
      .value_or(0);
}

// Where it is not clear it is training, for which no GPU that holds memory is ever cut.
std::pair<Kind, std::string_view> kind_of(const Demand& demand, CurveView load) {
  if (!demand.has(Nodes)) return {Kind::Dev, "its work ran outside every known job or pod"};
  if (demand.has_server) return {Kind::Serving, "an inference server runs in it"};
  if (is_named_like_development(demand)) return {Kind::Dev, "it is named like a notebook or an editor"};
  if (demand.object.starts_with("deployment/")) return {Kind::Serving, "its pods belong to a Deployment"};
  const double idle_share =
      mean_of(curve_of(demand, IdleGpus)).value_or(0) / mean_of(curve_of(demand, Gpus)).value_or(1);
  if (idle_share > 0.5) return {Kind::Dev, "its GPUs are held, and idle most of the time"};
  if (demand.scheduler == "slurm" || demand.object.starts_with("job/"))
    return {Kind::Training, "it is a batch job"};
  if (uneven_share(demand) > 0.25) return {Kind::Dev, "its GPUs are used one by one"};
  const Curve memory = mean_curve(demand, GpuMemory, Gpus);
  const bool keeps_memory = memory.empty() || *quantile_of(memory, 0.05) >= 0.8 * *quantile_of(memory, 1);
  const auto level = [&](double share) { return quantile_of(load, share).value_or(0); };
  // Training is at one level or at rest, and traffic passes through those in between.
  const auto between = std::ranges::count_if(load, [&, top = level(0.95)](const Point& point) {
    return point.value > 0.05 * top && point.value < 0.7 * top;
  });
  if (keeps_memory && static_cast<std::size_t>(between) * 5 > load.size())
    return {Kind::Serving, memory.empty() ? "its load rises and falls as traffic does"
                                          : "its load rises and falls while its memory stays"};
  if (!load.empty() && level(0.95) == 0) return {Kind::Dev, "its GPUs are seldom or never used"};
  return {Kind::Training, "its load keeps to one level, and no server was seen"};
}

}  // namespace

void infer_kind(WorkloadPlan& plan, CurveView load, const Context& context) {
  const auto given = context.options->kind;
  std::tie(plan.kind, plan.kind_reason) =
      given ? std::pair<Kind, std::string_view>{*given, "--kind says so"} : kind_of(*plan.demand, load);
}

}  // namespace gpusol::planning
