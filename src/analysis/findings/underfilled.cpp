#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict underfilled(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading active = load.of_busy(signal::SmActive);
  if (!active) return cannot_tell("SM activity was not read");
  if (*active >= load.limits.underfilled_pct) return clear;
  const bool could_be_links = load.has_peers && !load.mean(signal::Nvlink) && !load.mean(signal::Pcie);
  return Finding{
      .severity = load.severity_of_shortfall(),
      .sure = !could_be_links,
      .summary = fmt::format(
          "While kernels ran, only {} of the SMs had work: the kernels are too small for this GPU{}.",
          percent(active), could_be_links ? ", or wait for other GPUs" : ""),
      .advice =
          "Give each kernel more work: raise the batch size or the concurrency, or fuse operations. Or share "
          "the GPU, by MPS or MIG, or take a smaller one.",
      .confirm = by_kernel,
      .evidence = load.evidence(),
      .lost_s = load.shortfall_s()};
}

}  // namespace gpusol::rules
