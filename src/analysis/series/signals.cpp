#include "analysis/series/signals.hpp"

#include "model/peaks.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

Reading larger(Reading left, Reading right) {
  return left && right ? std::max(*left, *right) : left.or_else(right);
}

Reading share_pct(Reading part, Reading whole) {
  return whole.value_or(0) > 0 ? part.times(100 / *whole) : Reading{};
}

Reading proven_busy(const GpuReadings& r) {
  return larger(r.sm_active_pct, larger(r.compute_sol_pct, r.memory_sol_pct));
}

Reading pcie_share(const GpuReadings& r) {
  if (!r.pcie_rx_bytes_per_s || !r.pcie_tx_bytes_per_s) return {};
  // A lane of generation 3 carries 0.985 GB/s, and each generation doubles that.
  const double peak =
      0.985e9 * std::exp2(std::min(r.pcie_generation.value_or(5), 8.0) - 3) * r.pcie_width.value_or(16);
  return share_pct(std::min(*r.pcie_rx_bytes_per_s, *r.pcie_tx_bytes_per_s), peak);
}

void read_throttling(const Gpu& gpu, GpuSample& sample) {
  const GpuReadings& r = gpu.readings;
  if (!r.throttle) return;
  static const std::uint64_t cap_bit = throttle_bit("power-cap");
  static const std::uint64_t heat_bits = throttle_bit("software-thermal") | throttle_bit("hardware-thermal") |
                                         throttle_bit("hardware-slowdown") | throttle_bit("power-brake");
  const auto mask = static_cast<std::uint64_t>(*r.throttle);
  const bool hot = (mask & heat_bits) != 0;
  // The cap's flag also shows at half power, where it costs nothing.
  const bool capped = (mask & cap_bit) != 0 && share_pct(r.power_w, r.power_limit_w).value_or(0) >= 90;
  const bool limit_lowered = share_pct(r.power_limit_w, r.power_default_limit_w).value_or(100) < 99;
  sample.set(signal::Hot, flag(hot));
  sample.set(signal::Capped, flag(capped));
  if (const Reading clock = share_pct(r.sm_clock_mhz, reachable_clock_mhz(gpu.name, r.sm_clock_max_mhz)))
    sample.set(signal::ClockLoss, hot || (capped && limit_lowered) ? std::max(0.0, 100 - *clock) : 0);
}

void read_surroundings(const Frame& frame, const Gpu& gpu, double busy_pct, GpuSample& sample) {
  const Workload* workload = workload_on(frame, gpu);
  const HostReadings& host = frame.host;
  if (workload == nullptr && !host.cpu_used_cores) return;
  const WorkloadReadings own = workload != nullptr ? workload->readings : WorkloadReadings{};
  Reading main_cores;
  double rank_cores = 0;
  for (const auto& process : frame.processes) {
    if (workload != nullptr && process.workload != workload->id) continue;
    if (!process.gpus.empty()) rank_cores += process.cpu_cores.value_or(0);
    if (std::ranges::contains(process.gpus, gpu.id, &GpuUse::id))
      main_cores = larger(main_cores, process.cpu_cores);
  }
  sample.set(signal::Waited, 100 - busy_pct);
  sample.set(signal::JobCores, own.cpu_used_cores);
  sample.set(signal::JobCpuShare,
             share_pct(own.cpu_used_cores, own.cpu_allocated_cores.or_else(host.cpu_total_cores)));
  sample.set(signal::HostCpuShare, share_pct(host.cpu_used_cores, host.cpu_total_cores));
  sample.set(signal::HelperCores, main_cores ? own.cpu_used_cores - rank_cores : Reading{});
  sample.set(signal::JobThrottled, own.cpu_throttled_pct);
  // Where the GPU's own process is not known, it would pass for a helper.
  sample.set(signal::SaturatedHelpers, main_cores ? own.cpu_saturated_helpers : Reading{});
  sample.set(signal::MainCores, main_cores);
  sample.set(signal::StoragePressure, own.storage_pressure_pct.or_else(host.storage_pressure_pct));
  sample.set(signal::StorageRead, own.read_bytes_per_s.or_else(host.read_bytes_per_s));
  sample.set(signal::StorageWritten, own.write_bytes_per_s.or_else(host.write_bytes_per_s));
  sample.set(signal::NetworkIn, own.rx_bytes_per_s);
  sample.set(signal::HostNetworkIn, host.rx_bytes_per_s);
}

}  // namespace

Reading effective_busy(const GpuReadings& r) {
  if (!r.busy_pct) return r.busy_pct;
  // The driver's busy time trails the counters by up to a second. Raising it wherever work begins, and
  // keeping it wherever work ends, would hide that much of every gap. The graphics engine's counter measures
  // the same thing over the counters' own interval.
  constexpr double trailing_points = 5;
  const bool trails = r.graphics_pct && std::abs(*r.graphics_pct - *r.busy_pct) > trailing_points;
  return larger(trails ? r.graphics_pct : r.busy_pct, larger(r.sm_active_pct, r.compute_sol_pct));
}

std::optional<bool> shows_idle(const GpuReadings& r, const Thresholds& limits) {
  if (r.busy_pct) return *effective_busy(r) < limits.gap_busy_pct;
  // A kernel on a single SM still shows as 0.7%.
  const bool works = proven_busy(r).value_or(0) >= 0.5;
  return works || r.sm_active_pct ? std::optional{!works} : std::nullopt;
}

const Workload* workload_on(const Frame& frame, const Gpu& gpu) {
  const Workload* found = nullptr;
  for (const auto& workload : frame.workloads) {
    // Where the driver's PIDs name nothing here, no workload has a GPU.
    const bool is_job = frame.job && workload.id == frame.job->workload;
    const bool holds = std::ranges::contains(workload.gpus, gpu.id);
    if (is_job && holds) return &workload;
    if (found == nullptr && (holds || (is_job && workload.gpus.empty()))) found = &workload;
  }
  return found;
}

void read_signals(const Frame& frame, const Gpu& gpu, const Device& device, const Thresholds& limits,
                  GpuSample& sample) {
  const GpuReadings& r = device.readings;
  const Reading busy = effective_busy(r);
  sample.set(signal::Busy, busy);
  sample.set(signal::Compute, r.compute_sol_pct);
  sample.set(signal::Memory, r.memory_sol_pct);
  sample.set(signal::MemoryUsed, r.memory_used_bytes);
  sample.set(signal::Power, r.power_w);
  sample.set(signal::SmActive, r.sm_active_pct);
  sample.set(signal::Dram, r.dram_pct);
  sample.set(signal::MemoryBusy, r.memory_busy_pct);
  sample.set(signal::Tensor, r.tensor_pct);
  sample.set(signal::PlainPipe, larger(r.fp32_pct, r.fp16_pct));
  if (r.nvlink_total_bytes_per_s)
    sample.set(signal::Nvlink, share_pct(r.nvlink_total_bytes_per_s, 2 * nvlink_peak_bytes_per_s(gpu.name)));
  sample.set(signal::Pcie, pcie_share(r));
  if (!busy) {
    sample.set(signal::BusyAtLeast, proven_busy(r));
    if (const auto is_idle = shows_idle(r, limits)) sample.set(signal::Gap, flag(*is_idle));
    if (proven_busy(r).value_or(0) >= limits.working_busy_pct) read_throttling(gpu, sample);
    return;
  }
  sample.set(signal::Gap, flag(*busy < limits.gap_busy_pct));
  if (*busy >= limits.working_busy_pct) read_throttling(gpu, sample);
  if (*busy < limits.waiting_busy_pct + 5) read_surroundings(frame, gpu, *busy, sample);
}

}  // namespace gpusol
