#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict compute_bound(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading compute = load.of_busy(signal::Compute);
  if (!compute) return cannot_tell("no counter of arithmetic was read");
  if (*compute < load.limits.compute_bound_pct) return clear;
  const bool on_tensor_cores = load.mean(signal::Tensor).value_or(1) >= 1;
  std::string advice =
      on_tensor_cores ? "Only less arithmetic, a lower precision or a faster GPU will speed the kernels up."
                      : "Only less arithmetic or a faster number format will speed the kernels up.";
  if (on_tensor_cores && load.mean(activity_signal(load.stats)).value_or(0) >= 90)
    advice.insert(0, nothing_to_fix);
  if (load.runs_hot() || load.stats.mean(signal::ClockLoss).value_or(0) >= load.limits.throttle_loss_pct)
    advice =
        "Heat or a power limit holds its clock back, so look at that first. The work itself is efficient.";
  return Finding{
      .severity = Severity::Info,
      .summary = fmt::format("Arithmetic is the limit, at {}. Well-tuned jobs reach about that much.",
                             load.share_of_peak(signal::Compute)),
      .advice = std::move(advice),
      .evidence = load.evidence(),
      .lost_s = 0.0};
}

}  // namespace gpusol::rules
