#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict busy_but_underused(const LoadInput& load) {
  if (!load.works() || load.mean(signal::SmActive)) return clear;
  const Reading compute = load.mean(signal::Compute);
  const Reading memory = load.mean(signal::Memory);
  if (!compute || !memory) return cannot_tell("it needs both Compute SOL and Memory SOL");
  if (!load.knows_busy() && std::max(*compute, *memory) < 1) return cannot_tell("busy time was not read");
  return Finding{
      .severity = load.severity_of_shortfall(),
      .sure = load.knows_busy() && load.gpu.read_fp32 && load.mean(signal::Tensor),
      .summary = fmt::format(
          "The GPU is {}, yet arithmetic is at {} of its peak and memory at {}. No counter says why.",
          load.knows_busy() ? percent(load.busy()) + " busy" : "at work", percent(compute), percent(memory)),
      .advice = fmt::format(
          "Turn on DCGM_FI_PROF_SM_ACTIVE (field 1002){}, which tells small kernels from waiting ones.",
          load.gpu.read_fp32 ? "" : " beside DCGM_FI_PROF_PIPE_FP32_ACTIVE (1007)"),
      .evidence = load.evidence(),
      .lost_s = load.shortfall_s()};
}

}  // namespace gpusol::rules
