#pragma once

#include <array>

#include "model/frame.hpp"
#include "model/metric.hpp"

// Every metric, once. JSON, CSV, recordings, reports, --map and docs/metrics.md all walk these
// tables, so a new metric is a field in frame.hpp and a row here. Keys are public and never change.
// Rows of one group ("memory.…") stay together, since they are written as one JSON object.
namespace gpusol {

inline constexpr auto gpu_metrics = std::to_array<Metric<GpuReadings>>({
    {"busy_pct", Unit::Percent, &GpuReadings::busy_pct,
     "Share of time with any kernel running, however small. This is nvidia-smi's GPU-Util."},
    {"memory_busy_pct", Unit::Percent, &GpuReadings::memory_busy_pct,
     "Share of time with any memory access. A duty cycle, not bandwidth."},
    {"sol.compute_pct", Unit::Percent, &GpuReadings::compute_sol_pct,
     "Compute SOL: the busiest arithmetic pipe, as a share of its peak."},
    {"sol.memory_pct", Unit::Percent, &GpuReadings::memory_sol_pct,
     "Memory SOL: the busiest of DRAM, L2 and L1, as a share of its peak."},
    {"counters.graphics_pct", Unit::Percent, &GpuReadings::graphics_pct,
     "Share of cycles with the graphics or compute engine active."},
    {"counters.sm_active_pct", Unit::Percent, &GpuReadings::sm_active_pct,
     "Share of cycles in which an SM held work, averaged over all SMs."},
    {"counters.occupancy_pct", Unit::Percent, &GpuReadings::occupancy_pct,
     "Resident warps, as a share of the most that fit."},
    {"counters.tensor_pct", Unit::Percent, &GpuReadings::tensor_pct, "Tensor pipe activity."},
    {"counters.fp16_pct", Unit::Percent, &GpuReadings::fp16_pct, "FP16 pipe activity, without tensor cores."},
    {"counters.fp32_pct", Unit::Percent, &GpuReadings::fp32_pct, "FP32 pipe activity."},
    {"counters.fp64_pct", Unit::Percent, &GpuReadings::fp64_pct, "FP64 pipe activity."},
    {"counters.int_pct", Unit::Percent, &GpuReadings::int_pct, "Integer pipe activity."},
    {"counters.dram_pct", Unit::Percent, &GpuReadings::dram_pct, "DRAM bandwidth, as a share of its peak."},
    {"counters.l2_pct", Unit::Percent, &GpuReadings::l2_pct, "L2 cache throughput, as a share of its peak."},
    {"counters.l1_pct", Unit::Percent, &GpuReadings::l1_pct, "L1 cache throughput, as a share of its peak."},
    {"counters.issue_pct", Unit::Percent, &GpuReadings::issue_pct,
     "Instruction slots in use. Loads fill them too, so this is no part of Compute SOL."},
    {"counters.xu_pct", Unit::Percent, &GpuReadings::xu_pct,
     "Activity of the unit for exponentials, roots and conversions. No part of Compute SOL."},
    {"counters.pcie_pct", Unit::Percent, &GpuReadings::pcie_pct, "PCIe throughput, as a share of its peak."},
    {"absolute.estimated_tflops", Unit::Teraflops, &GpuReadings::estimated_tflops,
     "An estimate of TFLOP/s: a pipe's activity times its peak at this clock, in an assumed precision."},
    {"absolute.dram_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::dram_bytes_per_s,
     "DRAM traffic, read and written: the DRAM counter times the peak."},
    {"absolute.dram_peak_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::dram_peak_bytes_per_s,
     "Peak DRAM bandwidth, from the bus width and the memory clock, or else from the datasheet."},
    {"memory.used_bytes", Unit::Bytes, &GpuReadings::memory_used_bytes,
     "Memory held by programs, without the driver's reserve."},
    {"memory.free_bytes", Unit::Bytes, &GpuReadings::memory_free_bytes,
     "Memory that programs can still take."},
    {"memory.reserved_bytes", Unit::Bytes, &GpuReadings::memory_reserved_bytes,
     "Memory that the driver keeps for itself."},
    {"memory.total_bytes", Unit::Bytes, &GpuReadings::memory_total_bytes, "Installed memory."},
    {"power_w", Unit::Watts, &GpuReadings::power_w, "Board power."},
    {"power_limit_w", Unit::Watts, &GpuReadings::power_limit_w, "The power limit in force."},
    {"power_default_limit_w", Unit::Watts, &GpuReadings::power_default_limit_w,
     "The power limit that the board ships with."},
    {"energy_total_j", Unit::Joules, &GpuReadings::energy_total_j,
     "Energy used since the driver was loaded."},
    {"temperature_c", Unit::Celsius, &GpuReadings::temperature_c, "Temperature of the chip."},
    {"memory_temperature_c", Unit::Celsius, &GpuReadings::memory_temperature_c, "Temperature of the memory."},
    {"fan_pct", Unit::OpenPercent, &GpuReadings::fan_pct, "Target fan speed. It can pass 100."},
    {"sm_clock_mhz", Unit::Megahertz, &GpuReadings::sm_clock_mhz, "SM clock."},
    {"sm_clock_max_mhz", Unit::Megahertz, &GpuReadings::sm_clock_max_mhz, "Highest SM clock of this chip."},
    {"memory_clock_mhz", Unit::Megahertz, &GpuReadings::memory_clock_mhz, "Memory clock."},
    {"encoder_pct", Unit::Percent, &GpuReadings::encoder_pct, "Share of time with the video encoder busy."},
    {"decoder_pct", Unit::Percent, &GpuReadings::decoder_pct, "Share of time with the video decoder busy."},
    {"pcie.rx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::pcie_rx_bytes_per_s,
     "PCIe traffic into the GPU."},
    {"pcie.tx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::pcie_tx_bytes_per_s,
     "PCIe traffic out of the GPU."},
    {"pcie.generation", Unit::Count, &GpuReadings::pcie_generation,
     "PCIe generation in use. It can drop at idle."},
    {"pcie.max_generation", Unit::Count, &GpuReadings::pcie_max_generation,
     "Highest PCIe generation of this GPU in this slot."},
    {"pcie.width", Unit::Count, &GpuReadings::pcie_width, "PCIe lanes in use."},
    {"pcie.max_width", Unit::Count, &GpuReadings::pcie_max_width,
     "Most PCIe lanes of this GPU in this slot."},
    {"nvlink.rx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::nvlink_rx_bytes_per_s,
     "NVLink traffic into the GPU, over all links."},
    {"nvlink.tx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::nvlink_tx_bytes_per_s,
     "NVLink traffic out of the GPU, over all links."},
    {"nvlink.total_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::nvlink_total_bytes_per_s,
     "NVLink traffic in both directions."},
    {"ecc.corrected_total", Unit::Count, &GpuReadings::ecc_corrected_total,
     "Corrected memory errors since the driver was loaded."},
    {"ecc.uncorrected_total", Unit::Count, &GpuReadings::ecc_uncorrected_total,
     "Uncorrected memory errors since the driver was loaded."},
    {"errors.pcie_replays_total", Unit::Count, &GpuReadings::pcie_replays_total,
     "PCIe packets that had to be sent again."},
    {"errors.remapped_corrected_total", Unit::Count, &GpuReadings::remapped_corrected_total,
     "Memory rows that were replaced after corrected errors."},
    {"errors.remapped_uncorrected_total", Unit::Count, &GpuReadings::remapped_uncorrected_total,
     "Memory rows that were replaced after an uncorrected error."},
    {"errors.remap_failed", Unit::Count, &GpuReadings::remap_failed,
     "1 if a memory row could not be replaced."},
    {"errors.last_xid", Unit::Count, &GpuReadings::last_xid,
     "The number of the driver's latest Xid error since gpusol began to watch."},
    {"errors.remap_pending", Unit::Count, &GpuReadings::remap_pending,
     "1 if a memory row or page waits to be taken out of use."},
    {"errors.retired_pages_total", Unit::Count, &GpuReadings::retired_pages_total,
     "Memory pages that were taken out of use."},
    {"errors.chip_uncorrected_total", Unit::Count, &GpuReadings::chip_uncorrected_total,
     "Uncorrected errors in the other blocks of an AMD GPU than its memory."},
    {"errors.recovery_action", Unit::Count, &GpuReadings::recovery_action,
     "What NVIDIA's driver asks for: 0 nothing, 1 a reset, 2 a reboot, 3 an end to peer traffic, 4 both 3 "
     "and 1."},
    {"errors.links_up", Unit::Count, &GpuReadings::links_up, "NVLink or XGMI links that are up, or asleep."},
    {"errors.links_down", Unit::Count, &GpuReadings::links_down, "Those that are down, or not connected."},
    {"errors.link_crc_total", Unit::Count, &GpuReadings::link_crc_errors_total,
     "Checksum and symbol errors on those links."},
    {"errors.link_retries_total", Unit::Count, &GpuReadings::link_retries_total,
     "Their replay and recovery errors."},
    {"xgmi.rx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::xgmi_rx_bytes_per_s,
     "What an AMD GPU reads over all its XGMI links."},
    {"xgmi.tx_bytes_per_s", Unit::BytesPerSecond, &GpuReadings::xgmi_tx_bytes_per_s,
     "What it writes over them."},
    {"burst.busy_min_pct", Unit::Percent, &GpuReadings::busy_min_pct,
     "Lowest of the driver's busy samples inside the interval."},
    {"burst.busy_max_pct", Unit::Percent, &GpuReadings::busy_max_pct,
     "Highest of the driver's busy samples inside the interval."},
    {"burst.power_min_w", Unit::Watts, &GpuReadings::power_min_w,
     "Lowest of the driver's power samples inside the interval."},
    {"burst.power_max_w", Unit::Watts, &GpuReadings::power_max_w,
     "Highest of the driver's power samples inside the interval."},
    {"burst.compute_min_pct", Unit::Percent, &GpuReadings::compute_min_pct,
     "Lowest 10 ms sample of the pipe that sets Compute SOL."},
    {"burst.compute_max_pct", Unit::Percent, &GpuReadings::compute_max_pct,
     "Highest 10 ms sample of the pipe that sets Compute SOL."},
    {"burst.memory_min_pct", Unit::Percent, &GpuReadings::memory_min_pct,
     "Lowest 10 ms sample of the level that sets Memory SOL."},
    {"burst.memory_max_pct", Unit::Percent, &GpuReadings::memory_max_pct,
     "Highest 10 ms sample of the level that sets Memory SOL."},
});

static_assert(sizeof(GpuReadings) == (gpu_metrics.size() + 1) * sizeof(Reading),
              "every reading but the throttle mask needs a row");

inline constexpr auto host_metrics = std::to_array<Metric<HostReadings>>({
    {"cpu.used_cores", Unit::Cores, &HostReadings::cpu_used_cores,
     "CPU time per second, without idle, I/O wait and steal."},
    {"cpu.total_cores", Unit::Cores, &HostReadings::cpu_total_cores, "Logical CPUs online."},
    {"cpu.pressure_pct", Unit::Percent, &HostReadings::cpu_pressure_pct,
     "Share of time in which some task waited for a CPU."},
    {"memory.used_bytes", Unit::Bytes, &HostReadings::memory_used_bytes,
     "Total memory less what is available without swapping."},
    {"memory.total_bytes", Unit::Bytes, &HostReadings::memory_total_bytes, "Memory that the kernel manages."},
    {"memory.pressure_pct", Unit::Percent, &HostReadings::memory_pressure_pct,
     "Share of time in which some task waited for memory."},
    {"network.rx_bytes_per_s", Unit::BytesPerSecond, &HostReadings::rx_bytes_per_s,
     "Received on physical interfaces, InfiniBand included."},
    {"network.tx_bytes_per_s", Unit::BytesPerSecond, &HostReadings::tx_bytes_per_s,
     "Sent on physical interfaces, InfiniBand included."},
    {"network.infiniband_rx_bytes_per_s", Unit::BytesPerSecond, &HostReadings::infiniband_rx_bytes_per_s,
     "The part received on InfiniBand and RoCE ports."},
    {"network.infiniband_tx_bytes_per_s", Unit::BytesPerSecond, &HostReadings::infiniband_tx_bytes_per_s,
     "The part sent on InfiniBand and RoCE ports."},
    {"network.loopback_bytes_per_s", Unit::BytesPerSecond, &HostReadings::loopback_bytes_per_s,
     "Traffic within the machine, which the totals leave out."},
    {"network.link_bytes_per_s", Unit::BytesPerSecond, &HostReadings::link_bytes_per_s,
     "The speeds of the physical interfaces that are up, added, in one direction."},
    {"storage.read_bytes_per_s", Unit::BytesPerSecond, &HostReadings::read_bytes_per_s,
     "Read from local disks and NFS servers."},
    {"storage.write_bytes_per_s", Unit::BytesPerSecond, &HostReadings::write_bytes_per_s,
     "Written to local disks and NFS servers."},
    {"storage.nfs_read_bytes_per_s", Unit::BytesPerSecond, &HostReadings::nfs_read_bytes_per_s,
     "The part read from NFS servers."},
    {"storage.nfs_write_bytes_per_s", Unit::BytesPerSecond, &HostReadings::nfs_write_bytes_per_s,
     "The part written to NFS servers."},
    {"storage.pressure_pct", Unit::Percent, &HostReadings::storage_pressure_pct,
     "Share of time in which some task waited for storage."},
});

inline constexpr auto workload_metrics = std::to_array<Metric<WorkloadReadings>>({
    {"cpu.used_cores", Unit::Cores, &WorkloadReadings::cpu_used_cores, "CPU time per second."},
    {"cpu.allocated_cores", Unit::Cores, &WorkloadReadings::cpu_allocated_cores,
     "The tightest of its CPU quotas and CPU sets."},
    {"cpu.throttled_pct", Unit::Percent, &WorkloadReadings::cpu_throttled_pct,
     "Share of scheduling periods in which it ran into its quota."},
    {"cpu.pressure_pct", Unit::Percent, &WorkloadReadings::cpu_pressure_pct,
     "Share of time in which one of its tasks waited for a CPU."},
    {"cpu.saturated_helpers", Unit::Count, &WorkloadReadings::cpu_saturated_helpers,
     "A process tree's members that hold no GPU and use 85% of a core or more, such as data loaders."},
    {"memory.used_bytes", Unit::Bytes, &WorkloadReadings::memory_used_bytes,
     "A cgroup's memory less its inactive file cache, or a process tree's summed RSS."},
    {"memory.allocated_bytes", Unit::Bytes, &WorkloadReadings::memory_allocated_bytes,
     "The tightest of its memory limits."},
    {"network.rx_bytes_per_s", Unit::BytesPerSecond, &WorkloadReadings::rx_bytes_per_s,
     "Received, where it has a network namespace of its own."},
    {"network.tx_bytes_per_s", Unit::BytesPerSecond, &WorkloadReadings::tx_bytes_per_s,
     "Sent, where it has a network namespace of its own."},
    {"storage.read_bytes_per_s", Unit::BytesPerSecond, &WorkloadReadings::read_bytes_per_s,
     "Read from storage, not from the page cache."},
    {"storage.write_bytes_per_s", Unit::BytesPerSecond, &WorkloadReadings::write_bytes_per_s,
     "Written to storage."},
    {"storage.pressure_pct", Unit::Percent, &WorkloadReadings::storage_pressure_pct,
     "Share of time in which one of its tasks waited for storage."},
});

inline constexpr auto process_metrics = std::to_array<Metric<Process>>({
    {"cpu_cores", Unit::Cores, &Process::cpu_cores, "CPU time per second, over all its threads."},
    {"rss_bytes", Unit::Bytes, &Process::rss_bytes, "Resident host memory."},
});

inline constexpr auto gpu_use_metrics = std::to_array<Metric<GpuUse>>({
    {"memory_bytes", Unit::Bytes, &GpuUse::memory_bytes, "Memory that it holds on this GPU."},
    {"busy_pct", Unit::Percent, &GpuUse::busy_pct,
     "Share of time with one of its kernels running on this GPU."},
});

inline constexpr auto progress_metrics = std::to_array<Metric<ProgressReadings>>({
    {"step", Unit::Count, &ProgressReadings::step, "The number of the latest step."},
    {"steps", Unit::Count, &ProgressReadings::steps, "How many steps the next three figures stand for."},
    {"step_time_s", Unit::Duration, &ProgressReadings::step_time_s, "Mean time of a step."},
    {"tokens_per_s", Unit::PerSecond, &ProgressReadings::tokens_per_s, "Tokens a second, over those steps."},
    {"samples_per_s", Unit::PerSecond, &ProgressReadings::samples_per_s,
     "Samples a second, over those steps."},
    {"latency_s", Unit::Duration, &ProgressReadings::latency_s,
     "Mean of the latencies that the job reported."},
    {"pause_s", Unit::Duration, &ProgressReadings::pause_s,
     "Time of rare, long steps that were left out, such as evaluation."},
    {"samples_per_step", Unit::Count, &ProgressReadings::samples_per_step,
     "Samples in a step of the whole job, from --samples-per-step or the Trainer's last line."},
    {"tokens_per_step", Unit::Count, &ProgressReadings::tokens_per_step,
     "Tokens in a step of the whole job, from --tokens-per-step."},
    {"ranks", Unit::Count, &ProgressReadings::ranks,
     "The job's processes on all nodes, at least, by its output or its environment."},
    {"nodes", Unit::Count, &ProgressReadings::nodes, "The job's nodes, by its environment."},
    {"torch.allocated_bytes", Unit::Bytes, &ProgressReadings::allocated_bytes,
     "GPU memory in PyTorch's tensors, over the job's processes."},
    {"torch.reserved_bytes", Unit::Bytes, &ProgressReadings::reserved_bytes,
     "The same with the allocator's cache."},
});

inline constexpr auto server_metrics = std::to_array<Metric<ServerReadings>>({
    {"output_tokens_per_s", Unit::PerSecond, &ServerReadings::output_tokens_per_s, "Tokens generated."},
    {"prompt_tokens_per_s", Unit::PerSecond, &ServerReadings::prompt_tokens_per_s,
     "Prompt tokens taken in, with those from the prefix cache."},
    {"requests_per_s", Unit::PerSecond, &ServerReadings::requests_per_s, "Requests that ended."},
    {"running_requests", Unit::Count, &ServerReadings::running_requests, "Requests in the batch."},
    {"waiting_requests", Unit::Count, &ServerReadings::waiting_requests, "Requests in the queue."},
    {"paused_requests", Unit::Count, &ServerReadings::paused_requests,
     "Requests that are set aside for lack of cache, where an engine gives that and no count."},
    {"kv_cache_pct", Unit::Percent, &ServerReadings::kv_cache_pct, "The KV cache in use."},
    {"prefix_hit_pct", Unit::Percent, &ServerReadings::prefix_hit_pct,
     "Prompt tokens found in the prefix cache."},
    {"preemptions_per_s", Unit::PerSecond, &ServerReadings::preemptions_per_s,
     "Running requests that were put back for lack of cache."},
    {"time_to_first_token_s", Unit::Duration, &ServerReadings::time_to_first_token_s,
     "Mean time until a request's first token, with its time in the queue."},
    {"time_per_token_s", Unit::Duration, &ServerReadings::time_per_token_s,
     "Mean time between its later tokens."},
    {"input_len", Unit::Count, &ServerReadings::input_len, "Mean prompt tokens of a request."},
    {"output_len", Unit::Count, &ServerReadings::output_len, "Mean generated tokens of a request."},
    {"time_to_first_token_p95_s", Unit::Duration, &ServerReadings::time_to_first_token_p95_s,
     "95% of the last minute's first tokens came sooner, by the server's histogram."},
    {"time_to_first_token_p99_s", Unit::Duration, &ServerReadings::time_to_first_token_p99_s,
     "99% of them did."},
    {"time_per_token_p95_s", Unit::Duration, &ServerReadings::time_per_token_p95_s,
     "95% of the last minute's later tokens came sooner, by the server's histogram."},
    {"time_per_token_p99_s", Unit::Duration, &ServerReadings::time_per_token_p99_s, "99% of them did."},
});

using GpuMetric = Metric<GpuReadings>;
using GpuField = Reading GpuReadings::*;

/// The row of gpu_metrics for a field, which must have one.
constexpr std::size_t gpu_metric_index(GpuField field) {
  std::size_t index = 0;
  while (gpu_metrics.at(index).field != field) ++index;
  return index;
}

/// Whether a MIG slice has a figure of its own. Power, clocks and links are the card's.
constexpr bool is_per_slice(const GpuMetric& metric) {
  const auto group = group_of(metric.key);
  return metric.key == "busy_pct" || group == "sol" || group == "counters" || group == "memory";
}

/// Readings that are all missing for one reason.
constexpr GpuReadings missing_gpu_readings(Missing reason) {
  auto readings = all_missing(gpu_metrics, reason);
  readings.throttle = reason;
  return readings;
}

/// Gives `readings` the values that it lacks and `other` has.
constexpr void fill_gaps(GpuReadings& readings, const GpuReadings& other) {
  const auto fill = [&](GpuField field) {
    const bool unset = readings.*field == Reading{};
    readings.*field = unset ? other.*field : (readings.*field).or_else(other.*field);
  };
  for (const auto& metric : gpu_metrics) fill(metric.field);
  fill(&GpuReadings::throttle);
}

}  // namespace gpusol
