#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict memory_bound(const LoadInput& load) {
  if (!load.works()) return clear;
  const Thresholds& limits = load.limits;
  const Reading memory = load.of_busy(signal::Memory);
  const Reading compute = load.of_busy(signal::Compute);
  const Reading duty = load.mean(signal::MemoryBusy);
  if (!memory && !duty) return cannot_tell("memory bandwidth was not read");
  if (!memory && (*duty < limits.memory_busy_pct || compute.value_or(0) >= limits.compute_bound_pct))
    return cannot_tell("memory bandwidth was not read");
  if (memory &&
      (*memory < limits.memory_bound_pct || *memory < limits.memory_to_compute * compute.value_or(0)))
    return clear;

  const bool in_cache = memory && load.mean(signal::Dram).value_or(0) < 0.9 * *load.mean(signal::Memory);
  std::string summary =
      memory ? fmt::format("{} bandwidth is the limit, at {}", in_cache ? "Cache" : "Memory",
                           load.share_of_peak(signal::Memory))
             : fmt::format("Memory bandwidth is probably the limit: memory was in use {} of the time",
                           percent(duty));
  summary += compute ? fmt::format(", with arithmetic at {}.", percent(load.mean(signal::Compute))) : ".";
  return Finding{.severity = Severity::Info,
                 .sure = memory && compute,
                 .summary = std::move(summary),
                 .advice =
                     "The kernels are efficient. To speed them up, move fewer bytes for each result: use a "
                     "larger batch, fused kernels or smaller data types.",
                 .evidence = load.evidence({{"memory_busy_pct", duty}}),
                 .lost_s = 0.0};
}

}  // namespace gpusol::rules
