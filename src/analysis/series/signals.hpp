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
  PlainPipe,  ///< The busier of FP32 and FP16.
  Nvlink,     ///< As a share of its peak, each way.
  Pcie,       ///< The same, for the lesser direction.
  Gap,        ///< A flag.
  NearFull,   ///< Only while memory is nearly full: how often a second its use moved.

  // Only while the GPU works.
  ClockLoss,  ///< To heat, the power brake or a lowered limit.
  Hot,        ///< A flag.
  Capped,     ///< A flag: at the power limit.

  // Only while the GPU waits: what its job and host were doing.
  JobCores,
  JobCpuShare,  ///< Of its allocation, or else the host's use of all cores.
  JobThrottled,
  SaturatedHelpers,
  MainCores,  ///< Of the GPU's own busiest process.
  StoragePressure,
  StorageRead,
  StorageWritten,
  NetworkIn,
  GpuCount
};

/// The first few are also kept over time, for charts.
inline constexpr std::size_t charted_count = Power + 1;
}  // namespace signal

using GpuSample = Sample<signal::GpuCount>;
using GpuStats = SignalStats<signal::GpuCount>;

/// Busy time, raised to what the counters show, as in the waterfall.
Reading effective_busy(const GpuReadings& readings);

/// Sets all signals but NearFull. `gpu` is the card of `device`.
void read_signals(const Frame& frame, const Gpu& gpu, const Device& device, const Thresholds& limits,
                  GpuSample& sample);

/// The workload that holds the GPU. Of several, the frame's job or else the first.
const Workload* workload_on(const Frame& frame, const Gpu& gpu);

}  // namespace gpusol
