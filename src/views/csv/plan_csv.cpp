#include "views/csv/plan_csv.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "base/csv.hpp"

namespace gpusol {

std::string plan_csv(const planning::Plan& plan) {
  using namespace planning;
  std::string text =
      "name,kind,resource,unit,verdict,allocated,mean,p50,p95,max,target,backtest_size,over_capacity_pct,"
      "wasted_gpu_hours,wasted,steps,larger_steps,remark\n";
  for (const WorkloadPlan& own : plan.workloads) {
    for (const auto [key, r] : std::views::zip(resource_keys, own.resources)) {
      const PricedHours wasted = key == "gpu" ? own.wasted_hours() : PricedHours{};
      const std::array figures{
          r.allocated,         r.mean,           r.p50,      r.p95, r.max, r.target, r.backtest_size,
          r.over_capacity_pct, wasted.gpu_hours, wasted.cost};
      text += fmt::format("{},{},{},{},{},{},{},{},{}\n", text_cell(own.demand->name),
                          kind_names.at(std::to_underlying(own.kind)), key, r.unit,
                          verdict_names.at(std::to_underlying(r.verdict)),
                          fmt::join(figures | std::views::transform(number_cell), ","),
                          fmt::join(r.steps, " "), fmt::join(r.larger_steps, " "), text_cell(r.note));
    }
  }
  return text;
}

}  // namespace gpusol
