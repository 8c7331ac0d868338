#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

namespace {

// Jobs whose kernels fill the GPU have 76 to 88% of the SMs active while they run.
Verdict idle_or_underfilled(const LoadInput& load, double active_pct) {
  if (active_pct >= 75) return clear;
  return Finding{
      .severity = load.severity_of_shortfall(),
      .sure = false,
      .summary = fmt::format("The GPU's multiprocessors (SMs) had work for only {} of the time. Either the "
                             "kernels are too small for this GPU, or it waits between them.",
                             percent(active_pct)),
      .advice =
          "Log busy time too, which tells the two apart: DCGM_FI_PROF_GR_ENGINE_ACTIVE (field "
          "1001) or DCGM_FI_DEV_GPU_UTIL (203).",
      .evidence = load.evidence(),
      .lost_s = load.shortfall_s()};
}

}  // namespace

Verdict underfilled(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading active = load.of_busy(signal::SmActive);
  if (!active) return cannot_tell("SM activity was not read");
  if (!load.knows_busy()) return idle_or_underfilled(load, *active);
  if (*active >= load.limits.underfilled_pct) return clear;
  const bool could_be_links = load.has_peers && !load.mean(signal::Nvlink) && !load.mean(signal::Pcie);
  return Finding{
      .severity = load.severity_of_shortfall(),
      .sure = !could_be_links,
      .summary = fmt::format("While kernels ran, only {} of the GPU's multiprocessors (SMs) had work: the "
                             "kernels are too small for this GPU{}.",
                             percent(active), could_be_links ? ", or wait for other GPUs" : ""),
      .advice =
          "Give each kernel more work: raise the batch size or the concurrency, or fuse operations. "
          "Otherwise take a smaller GPU, or share this one between jobs with MPS or MIG.",
      .evidence = load.evidence(),
      .lost_s = load.shortfall_s()};
}

}  // namespace gpusol::rules
