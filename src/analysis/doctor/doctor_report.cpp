#include "analysis/doctor/doctor_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/sol.hpp"

namespace gpusol {
namespace {

void add_gap(std::vector<Gap>& gaps, std::string_view key, Missing reason, std::string detail) {
  auto same = std::ranges::find_if(
      gaps, [&](const Gap& gap) { return gap.reason == reason && gap.detail == detail; });
  if (same == gaps.end()) same = gaps.insert(same, {.reason = reason, .detail = std::move(detail)});
  same->keys.push_back(key);
}

bool comes_from_counters(const GpuMetric& metric) {
  return group_of(metric.key) == "sol" || group_of(metric.key) == "counters" ||
         std::ranges::contains(counter_burst_fields, metric.field) ||
         metric.field == &GpuReadings::estimated_tflops || metric.field == &GpuReadings::dram_bytes_per_s;
}

std::string explain_plain(const Gpu& gpu, Missing reason, Platform platform) {
  if (gpu.is_amd() && reason == Missing::NotInSource)
    return "The amdgpu driver does not give them. There is nothing to fix";
  switch (reason) {
    case Missing::Asleep:
      return "The GPU sleeps, and reading these would wake it. They show once it has work";
    case Missing::NeedsProfiler: return gpu.counter_problem;
    case Missing::NoneSeen: return "There has been none since gpusol began to watch. There is nothing to fix";
    case Missing::GpuLost: return "The GPU fell off the bus. Look for Xid in dmesg, and reboot";
    case Missing::NeedsReset:
      return "The driver asks for a reset of this GPU. `gpusol health` says how to do that";
    case Missing::Stalled: return "The driver does not answer for this GPU. Look at dmesg";
    case Missing::NoPermission: return "The driver shows these only to root. Run `sudo gpusol`";
    case Missing::NoKnownPeak:
      return fmt::format("gpusol has no datasheet peak for '{}'. Shares of the peak do not need one",
                         gpu.name);
    case Missing::WarmingUp:
    case Missing::IntervalTooShort:
      return "The driver had no new sample in so short a time. They show in `gpusol stream`";
    case Missing::NotSupported:
      if (platform == Platform::Wsl2)
        return "The driver does not give these under WSL2, or this GPU lacks them. Rights make no difference";
      if (!gpu.slices.empty() && !gpu.is_amd())
        return "This GPU lacks them, or the driver does not give them in MIG mode";
      return "This GPU or its driver does not have them. There is nothing to fix";
    default:
      return "The driver gave an error or an impossible value. Compare with the vendor's own tool, and look "
             "at "
             "dmesg";
  }
}

std::string explain_on_jetson(const Gpu& gpu, const GpuMetric& metric, Missing reason) {
  using R = GpuReadings;
  if (reason == Missing::NoPermission || reason == Missing::NoKnownPeak)
    return explain_plain(gpu, reason, Platform::Jetson);
  if (std::ranges::contains(std::array{&R::dram_pct, &R::memory_sol_pct, &R::dram_bytes_per_s}, metric.field))
    return "These need root, and the file /sys/kernel/debug/cactmon/mc_all, which some releases of JetPack "
           "and most containers lack";
  if (std::ranges::contains(std::array{&R::memory_used_bytes, &R::memory_clock_mhz}, metric.field))
    return "These need root, and /sys/kernel/debug. In a container, mount that";
  if (comes_from_counters(metric))
    return "A Jetson gives its GPU's counters only to a profiler. `gpusol profile` reads a trace from one";
  if (reason == Missing::NotSupported)
    return "The Jetson's driver does not give them. There is nothing to fix";
  return "The board gave an error or an impossible value, as its sensors do while the GPU is switched off";
}

std::string explain_counter(const GpuMetric& metric, const RouteTrial& chosen,
                            std::span<const RouteTrial> trials) {
  for (const auto& other : trials) {
    if (other.gpu.readings.*metric.field)
      return fmt::format("`--counters {}` gives these", other.status.name);
  }
  const bool only_sampled =
      std::ranges::contains(counter_burst_fields, metric.field) ||
      std::ranges::contains(std::array{&GpuReadings::l2_pct, &GpuReadings::l1_pct, &GpuReadings::issue_pct,
                                       &GpuReadings::xu_pct, &GpuReadings::pcie_pct},
                            metric.field);
  const auto sampling =
      std::ranges::find(trials, name_of(SolSource::PmSampling),
                        [](const RouteTrial& trial) { return std::string_view{trial.status.name}; });
  if (only_sampled && sampling != trials.end() && !sampling->status.ok)
    return "Only PM sampling, which reads the counters through NVIDIA's CUPTI library, has these. " +
           sampling->status.detail;
  switch (chosen.gpu.sol_source) {
    case SolSource::Dcgm:
      return "dcgm-exporter does not export them. Add their DCGM_FI_PROF fields to its counters file, where "
             "DCGM has them";
    case SolSource::PmSampling:
      return "This chip cannot sample them together with the other counters. There is nothing to fix";
    default: return "The driver's own counters (GPM) do not include them on this GPU";
  }
}

// The last route's fault, unless an earlier one says more than that the GPU lacks the route.
const RouteTrial* clearest(std::span<const RouteTrial> trials) {
  const RouteTrial* telling = nullptr;
  const auto reason_of = [](const Gpu& gpu) {
    return (gpu.slices.empty() ? gpu.readings : gpu.slices.front().readings).tensor_pct;
  };
  for (const auto& trial : trials) {
    if (telling == nullptr || reason_of(telling->gpu) == Missing::NotSupported) telling = &trial;
  }
  return telling;
}

}  // namespace

GpuDoctorReport examine(const Gpu& plain, std::span<const RouteTrial> trials, Platform platform) {
  GpuDoctorReport result{.id = plain.id, .name = plain.name, .index = plain.index};
  for (const auto& trial : trials) result.routes.push_back(trial.status);
  const auto working = std::ranges::find_if(trials, [](const RouteTrial& trial) { return trial.status.ok; });
  const RouteTrial* chosen = working != trials.end() ? &*working : clearest(trials);
  const Gpu& gpu = chosen != nullptr ? chosen->gpu : plain;
  result.sol_source = gpu.sol_source;

  for (const auto& metric : gpu_metrics) {
    const Reading reading = gpu.readings.*metric.field;
    if (reading) continue;
    std::string detail;
    if (platform == Platform::Jetson && gpu.state == GpuState::Ok) {
      detail = explain_on_jetson(gpu, metric, reading.reason());
    } else if (!comes_from_counters(metric) || reading == Missing::NoKnownPeak || gpu.state != GpuState::Ok ||
               gpu.is_amd() || reading == Missing::Asleep) {
      detail = explain_plain(gpu, reading.reason(), platform);
    } else if (chosen == nullptr) {
      detail = "`--counters none` is set";
    } else if (!chosen->status.ok) {
      detail = chosen->status.detail;
    } else if (reading == Missing::NotVisible) {
      detail =
          "Not every MIG slice shows from here, so the card has no total. Run gpusol on the host with sudo";
    } else {
      detail = explain_counter(metric, *chosen, trials);
    }
    add_gap(result.gaps, metric.key, reading.reason(), std::move(detail));
  }
  return result;
}

std::vector<Gap> examine(const HostReadings& host) {
  std::vector<Gap> gaps;
  for (const auto& metric : host_metrics) {
    const Reading reading = host.*metric.field;
    if (reading) continue;
    std::string detail =
        "Its file in /proc or /sys cannot be read. Mount them, or name them with --procfs and --sysfs";
    if (metric.key.ends_with("pressure_pct"))
      detail = "The kernel gives no pressure figures. It needs Linux 4.20 or newer, booted with psi=1";
    if (metric.key.contains("infiniband")) detail = "This machine has no visible InfiniBand or RoCE port";
    if (metric.key.contains("nfs")) detail = "No NFS share is mounted here";
    add_gap(gaps, metric.key, reading.reason(), std::move(detail));
  }
  return gaps;
}

std::string_view name_of(CheckStatus status) {
  switch (status) {
    case CheckStatus::Note: return "note";
    case CheckStatus::Problem: return "problem";
    default: return "ok";
  }
}

}  // namespace gpusol
