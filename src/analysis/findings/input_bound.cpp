#include "analysis/findings/wait_cause.hpp"

namespace gpusol::rules {
namespace {

// Most steps are shorter than a sample, so their gaps show only as a lower busy time. Near the threshold,
// waiting is worth a word only where the kernels lose less. Nothing for a GPU that hardly waits.
std::optional<Severity> severity_of_wait(const LoadInput& load, double waited_pct) {
  constexpr double near_points = 5;
  const double excess = waited_pct - (100 - load.limits.waiting_busy_pct);
  const bool kernels_lose_more = (load.mean(signal::Compute) || load.mean(signal::Memory)) &&
                                 load.shortfall_s() > load.stats.covered.count() * waited_pct / 100;
  if (excess <= (kernels_lose_more ? near_points : -near_points)) return std::nullopt;
  return excess > 0 ? Severity::Warning : Severity::Info;
}

// A desktop keeps its GPU a little busy all day.
bool may_be_desktop(const LoadInput& load) {
  return load.is_of_moment && !load.works() &&
         load.stats.signals[signal::MemoryUsed].max().value_or(gibibyte) < gibibyte;
}

}  // namespace

Verdict input_bound(const LoadInput& load) {
  if (load.gpu.runs_server || load.idleness_is_explained || may_be_desktop(load)) return clear;
  const double gap_pct = load.stats.mean(signal::Gap).value_or(0);
  if (!load.knows_busy() && !load.waits_in_gaps()) {
    const bool is_proven_busy = load.mean(signal::BusyAtLeast).value_or(0) >= load.limits.waiting_busy_pct;
    return is_proven_busy ? Verdict{clear} : cannot_tell("busy time was not read");
  }
  const double waited_pct = load.knows_busy() ? 100 - load.busy() : gap_pct;
  const auto severity = severity_of_wait(load, waited_pct);
  if (!severity) return clear;
  if (load.stats.sample_length() > std::chrono::minutes{5})
    return cannot_tell("the samples are too far apart to show gaps between steps");
  WaitCause cause = find_wait_cause(load);
  const auto seen = [&](signal::Gpu signal) { return load.stats.mean(signal); };
  return Finding{
      .severity = *severity,
      .sure = cause.sure && severity == Severity::Warning && load.knows_busy() &&
              load.stats.sample_length() <= Seconds{10},
      .cause = cause.name,
      .summary = fmt::format("The GPU waited for {}{} of the time, with no kernel to run. {}",
                             load.knows_busy() ? "" : "at least ", percent(waited_pct), cause.seen),
      .advice = std::move(cause.advice),
      .evidence = {{"busy_pct", seen(signal::Busy)},
                   {"waited_pct", waited_pct},
                   {"gap_pct", gap_pct},
                   {"gaps", static_cast<double>(load.gaps)},
                   {"cpu_cores", seen(signal::JobCores)},
                   {"cpu_share_pct", seen(signal::JobCpuShare)},
                   {"host_cpu_share_pct", seen(signal::HostCpuShare)},
                   {"cpu_throttled_pct", seen(signal::JobThrottled)},
                   {"saturated_helpers", seen(signal::SaturatedHelpers)},
                   {"storage_pressure_pct", seen(signal::StoragePressure)},
                   {"read_bytes_per_s", seen(signal::StorageRead)},
                   {"rx_bytes_per_s", seen(signal::NetworkIn).or_else(seen(signal::HostNetworkIn))}},
      .lost_s = load.stats.covered.count() * waited_pct / 100};
}

}  // namespace gpusol::rules
