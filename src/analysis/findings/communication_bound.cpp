#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict communication_bound(const LoadInput& load) {
  if (!load.works()) return clear;
  const Reading active = load.of_busy(signal::SmActive);
  if (!active) return cannot_tell("SM activity was not read");
  if (*active >= load.limits.underfilled_pct) return clear;
  const Reading nvlink = load.mean(signal::Nvlink);
  // A loader fills PCIe in one direction. Both at once, beside other GPUs, is an exchange.
  const Reading pcie = load.has_peers ? load.mean(signal::Pcie) : Reading{};
  if (!nvlink && !load.mean(signal::Pcie)) return cannot_tell("the traffic on NVLink and PCIe was not read");
  const bool over_nvlink = nvlink.value_or(0) >= load.limits.link_pct;
  if (!over_nvlink && pcie.value_or(0) < load.limits.link_pct) return clear;
  return Finding{.severity = load.severity_of_shortfall(),
                 .sure = over_nvlink && load.knows_busy(),
                 .summary = fmt::format(
                     "Only {} of the GPU's multiprocessors (SMs) had work while {} carried steady traffic, "
                     "at {} of its peak: the GPUs wait for each other.",
                     percent(active), over_nvlink ? "NVLink" : "PCIe", percent(over_nvlink ? nvlink : pcie)),
                 .advice =
                     "Overlap communication with compute, give each GPU more work between exchanges (larger "
                     "or more micro-batches), or use less tensor parallelism.",
                 .evidence = load.evidence({{"nvlink_pct", nvlink}, {"pcie_pct", pcie}}),
                 .lost_s = load.shortfall_s()};
}

}  // namespace gpusol::rules
