#pragma once

#include "analysis/series/signal_stats.hpp"
#include "analysis/thresholds.hpp"
#include "model/frame.hpp"

// What the rules look at in one GPU's sample.
namespace gpusol {

namespace signal {
enum Gpu : std::uint8_t {
  Busy,
  Compute,
  Memory,
  MemoryUsed,
  Power,
  SmActive,
  Dram,
  MemoryBusy,
  Tensor,
  PlainPipe,    ///< The busier of FP32 and FP16.
  Nvlink,       ///< As a share of its peak, each way.
  Pcie,         ///< The same, for the lesser direction.
  Gap,          ///< A flag.
  NearFull,     ///< Only while memory is nearly full: how often a second its use moved.
  BusyAtLeast,  ///< Only where busy time was not read: what the counters prove of it.
  Flutter,      ///< The points by which the driver's busy time differs from the sample before.

  // Only while the GPU works.
  ClockLoss,  ///< To heat, the power brake or a lowered limit.
  Hot,        ///< A flag.
  Capped,     ///< A flag: at the power limit.

  // Only while the GPU waits: what its job and host were doing.
  Waited,  ///< The share of the sample without a kernel.
  JobCores,
  JobCpuShare,   ///< Of its allocation, or else of the host's cores.
  HostCpuShare,  ///< Of all programs.
  JobThrottled,
  SaturatedHelpers,
  MainCores,    ///< Of the GPU's own busiest process.
  HelperCores,  ///< Of the job's processes that use no GPU.
  StoragePressure,
  StorageRead,
  StorageWritten,
  NetworkIn,
  HostNetworkIn,
  GpuCount
};

/// The first few are also kept over time, for charts.
inline constexpr std::size_t charted_count = Power + 1;
}  // namespace signal

using GpuSample = Sample<signal::GpuCount>;
using GpuStats = SignalStats<signal::GpuCount>;

/// Busy time, raised to what the counters show, as in the waterfall.
Reading effective_busy(const GpuReadings& readings);

/// Busy time, or where that was not read, the least that the counters allow.
inline signal::Gpu activity_signal(const GpuStats& stats) {
  return stats.signals[signal::Busy].empty() ? signal::BusyAtLeast : signal::Busy;
}

/// Nothing when the readings do not show it.
std::optional<bool> shows_idle(const GpuReadings& readings, const Thresholds& limits);

/// Sets all signals but NearFull and Flutter. `gpu` is the card of `device`.
void read_signals(const Frame& frame, const Gpu& gpu, const Device& device, const Thresholds& limits,
                  GpuSample& sample);

/// The workload that holds the GPU. Of several, the frame's job or else the first.
const Workload* workload_on(const Frame& frame, const Gpu& gpu);

}  // namespace gpusol
