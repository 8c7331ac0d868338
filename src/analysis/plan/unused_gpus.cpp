#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/plan/rules.hpp"

// GPUs that a workload has and never uses.
namespace gpusol::planning {
namespace {

// A monitor or a health check may touch a GPU now and then.
constexpr double blip_pct = 3, max_blip_share = 0.01;

bool is_unused(const Holding& gpu, const WorkloadPlan& plan) {
  if (5 * gpu.measured < 4 * gpu.present) return false;
  if (plan.has_finished) {
    return gpu.measured >= start_up_slots && gpu.present * slot_hours >= 0.8 * plan.covered_hours &&
           gpu.touched == 0 && !gpu.was_touched_at_start;
  }
  if (gpu.measured < min_slots) return false;
  // A server with a few requests a week still serves them.
  if (plan.kind == Kind::Serving) return gpu.touched == 0;
  return gpu.peak_pct < blip_pct && gpu.touched <= max_blip_share * gpu.measured;
}

}  // namespace

UnusedGpus unused_gpus_of(const WorkloadPlan& plan, CurveView load) {
  const Demand& demand = *plan.demand;
  UnusedGpus unused;
  std::map<std::size_t, double> by_member;
  double held = 0;
  for (const Holding& gpu : demand.holdings | std::views::values) {
    const double count = is_unused(gpu, plan) ? 1 : 0;
    by_member[gpu.member] += count;
    unused.count += count;
    ++held;
  }
  if (unused.count == 0) return unused;
  // It may have worked on other GPUs before it moved to these.
  const double peak = quantile_of(since(load, demand.first + start_up_slots), 1).value_or(0);
  const double needed = std::ceil(peak - (unused.count * blip_pct / 100) - 1e-3);
  unused.count = std::clamp(held - needed, 0.0, unused.count);
  const auto members = static_cast<double>(by_member.size());
  unused.in_each_member =
      std::min(std::ranges::min(by_member | std::views::values), std::floor(unused.count / members));
  return unused;
}

}  // namespace gpusol::planning
