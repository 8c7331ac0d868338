#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict latency_bound(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading compute = load.mean(signal::Compute);
  const Reading memory = load.mean(signal::Memory);
  if (!load.mean(signal::SmActive) || !compute || !memory)
    return cannot_tell("it needs SM activity, Compute SOL and Memory SOL");
  if (*compute < 0.5 && *memory < 0.5)
    return cannot_tell("no work shows at all, but for too short a time to call it a hang");
  return Finding{
      .severity = load.severity_of_shortfall(),
      .sure = load.gpu.read_fp32 && load.mean(signal::Tensor),
      .summary = fmt::format("The GPU's multiprocessors (SMs) hold work {} of the time, but mostly wait: "
                             "arithmetic is at {} of its peak and memory at {}.",
                             percent(load.mean(signal::SmActive)), percent(compute), percent(memory)),
      .advice =
          "Make the kernels fewer and larger: raise the batch size, and use torch.compile, fused attention "
          "and a fused optimizer.",
      .evidence = load.evidence(),
      .lost_s = load.shortfall_s()};
}

}  // namespace gpusol::rules
