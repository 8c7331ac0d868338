#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict compute_bound(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading compute = load.of_busy(signal::Compute);
  if (!compute) return cannot_tell("no arithmetic pipe was read");
  if (*compute < load.limits.compute_bound_pct) return clear;
  const bool on_tensor_cores = load.mean(signal::Tensor).value_or(1) >= 1;
  std::string_view advice =
      on_tensor_cores
          ? "Nothing to fix. Only less arithmetic, a lower precision or a faster GPU will speed it up."
          : "Only less arithmetic or a faster pipe will speed it up.";
  if (load.runs_hot() || load.stats.mean(signal::ClockLoss).value_or(0) >= load.limits.throttle_loss_pct)
    advice =
        "Heat or a power limit holds its clock back, so look at that first. The work itself is efficient.";
  return Finding{.severity = Severity::Info,
                 .summary = fmt::format(
                     "Arithmetic is the limit, at {} of its peak. That is as much as good jobs attain.",
                     percent(load.mean(signal::Compute))),
                 .advice = std::string{advice},
                 .confirm = by_kernel,
                 .evidence = load.evidence(),
                 .lost_s = 0.0};
}

}  // namespace gpusol::rules
