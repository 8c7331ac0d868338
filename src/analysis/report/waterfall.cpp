#include "analysis/report/waterfall.hpp"

#include <algorithm>
#include <ranges>
#include "model/peaks.hpp"

namespace gpusol {
namespace {

Reading raised_to(Reading reading, Reading floor) {
  return reading ? std::max(*reading, floor.value_or(0)) : reading;
}

}  // namespace

std::optional<Waterfall> waterfall_of(const GpuReadings& readings, std::string_view gpu_name) {
  // Busy ≥ SM active ≥ Compute SOL must hold. A counter is more exact than the duty cycle, so the
  // one on the left gives way.
  const Reading compute = readings.compute_sol_pct;
  const Reading active = raised_to(readings.sm_active_pct, compute);
  const Reading busy = raised_to(readings.busy_pct, active.or_else(compute));
  if (!busy && !active && !compute) return std::nullopt;

  Waterfall result{.idle_pct = 100.0 - busy,
                   .unfilled_pct = busy - active,
                   .waiting_pct = active - compute,
                   .delivered_pct = compute};
  const Reading reachable_mhz = reachable_clock_mhz(gpu_name, readings.sm_clock_max_mhz);
  if (readings.sm_clock_mhz && reachable_mhz.value_or(0) > 0) {
    result.delivered_pct = compute.times(std::min(1.0, *readings.sm_clock_mhz / *reachable_mhz));
    result.clock_pct = compute - result.delivered_pct;
  }
  const double known = result.idle_pct.value_or(0) + result.unfilled_pct.value_or(0) +
                       result.waiting_pct.value_or(0) + compute.value_or(0);
  result.unknown_pct = busy && active && compute ? 0 : std::max(0.0, 100 - known);
  return result;
}

void WaterfallMean::add(const Waterfall& waterfall, Seconds weight) {
  covered_ += weight;
  for (auto [step, sum] : std::views::zip(waterfall_steps, sums_)) {
    if (const Reading share = waterfall.*step.field) sum = sum.value_or(0) + (*share * weight.count());
  }
}

Waterfall WaterfallMean::result() const {
  Waterfall mean;
  if (covered_ <= Seconds::zero()) return mean;
  for (const auto [step, sum] : std::views::zip(waterfall_steps, sums_)) {
    if (sum) mean.*step.field = *sum / covered_.count();
  }
  return mean;
}

}  // namespace gpusol
