#include "analysis/series/gpu_series.hpp"

#include <utility>

#include "model/metric.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_workloads = 8;
constexpr Seconds recent_length = 5s;
constexpr std::size_t max_recent_parts = 12;

// A server idles between requests, and takes nearly all memory at once, by design.
bool is_server(std::string_view command) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"vllm serve", "vllm.entrypoints", "VLLM::", "sglang.launch_server", "sglang::", "tritonserver",
       "trtllm-serve", "text-generation-", "ollama", "llama-server"});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return command.contains(sign); });
}

// Returns whether a scheduler has given the GPU to someone.
bool note_holders(GpuSeries& series, const Frame& frame, const Gpu& gpu) {
  bool allocated = false;
  for (const Server& server : frame.servers)
    series.runs_server = series.runs_server || std::ranges::contains(server.gpus, gpu.id);
  for (const auto& workload : frame.workloads) {
    if (!std::ranges::contains(workload.gpus, gpu.id)) continue;
    allocated = allocated || !workload.scheduler.empty();
    const bool is_new =
        series.workloads.size() < max_workloads && series.workloads.insert(workload.id).second;
    if (!is_new) continue;
    series.runs_server =
        series.runs_server || std::ranges::any_of(frame.processes, [&](const Process& process) {
          return process.workload == workload.id && is_server(process.command);
        });
  }
  if (!frame.job) return allocated;
  bool own = false;
  bool known_other = false;
  bool unknown = false;
  for (const auto& process : frame.processes) {
    const auto use = std::ranges::find(process.gpus, gpu.id, &GpuUse::id);
    if (use == process.gpus.end() ||
        (series.id != gpu.id && slice_id(gpu.id, use->instance_id.value_or(-1)) != series.id))
      continue;
    own = own || process.workload == frame.job->workload;
    known_other = known_other || (process.resolved && process.workload != frame.job->workload);
    unknown = unknown || !process.resolved;
  }
  if (own) series.with_job += gpu.interval;
  // The driver can still list a rank that has just ended.
  series.with_unknown = own && unknown ? series.with_unknown + gpu.interval : Seconds{};
  if (known_other || series.with_unknown > 3s) series.with_others += gpu.interval;
  return allocated;
}

void note_memory(GpuSeries& series, const GpuReadings& r, const Thresholds& limits, GpuSample& sample) {
  constexpr double min_move = 16 * mebibyte;
  const Reading total = r.memory_total_bytes.or_else(r.memory_used_bytes + r.memory_free_bytes);
  series.memory_total_bytes = total.or_else(series.memory_total_bytes);
  if (!total || !r.memory_used_bytes) return;
  const Reading taken = r.memory_used_bytes + r.memory_reserved_bytes.value_or(0);
  if (*taken < *total * limits.near_full_pct / 100) {
    series.settled_memory = {};
    return;
  }
  const bool moved = series.settled_memory && std::abs(*taken - *series.settled_memory) >= min_move;
  if (moved || !series.settled_memory) series.settled_memory = taken;
  sample.set(signal::NearFull, moved ? 1 / sample.weight.count() : 0);
}

bool looks_hung(const GpuReadings& r, Reading busy) {
  constexpr double nothing_pct = 0.5;
  constexpr double some_traffic_bytes_per_s = 1e9;
  return busy.value_or(0) >= 90 && r.compute_sol_pct.value_or(100) < nothing_pct &&
         r.dram_pct.value_or(100) < nothing_pct &&
         r.nvlink_total_bytes_per_s.value_or(0) < some_traffic_bytes_per_s;
}

void keep_recent(GpuSeries& series, const GpuSample& sample, bool in_gap) {
  if (series.recent.empty() || series.recent.back().stats.covered >= recent_length) {
    if (series.recent.size() == max_recent_parts) series.recent.pop_front();
    series.recent.emplace_back();
  }
  series.recent.back().stats.add(sample);
  if (!std::exchange(series.in_gap, in_gap) && in_gap) ++series.recent.back().gaps;
}

}  // namespace

void add_sample(GpuSeries& series, const Frame& frame, const Gpu& gpu, const Device& device,
                const SampleOptions& options) {
  if (gpu.state != GpuState::Ok || gpu.interval <= Seconds::zero()) return;
  const GpuReadings& r = device.readings;
  const Thresholds& limits = *options.limits;
  const Reading busy = effective_busy(r);
  GpuSample sample{frame.time, gpu.interval};
  read_signals(frame, gpu, device, limits, sample);
  note_memory(series, r, limits, sample);
  const bool allocated = note_holders(series, frame, gpu);
  series.power_limit_w = gpu.readings.power_limit_w.or_else(series.power_limit_w);
  series.power_default_limit_w = gpu.readings.power_default_limit_w.or_else(series.power_default_limit_w);
  series.read_fp32 = series.read_fp32 || r.fp32_pct;
  series.read_every_pipe = series.read_every_pipe || (r.tensor_pct && r.fp32_pct && r.int_pct);

  series.downsampled.add(sample, options.max_cells);
  auto phase = series.phases.find(options.phase);
  if (phase == series.phases.end()) phase = series.phases.try_emplace(std::string{options.phase}).first;
  phase->second.add(sample, busy, limits);
  series.hung.add(looks_hung(r, busy), sample.span);
  const bool holds_memory = r.memory_used_bytes.value_or(0) > gibibyte;
  series.idle_held.add(busy.value_or(100) < 1 && (holds_memory || (allocated && series.id == gpu.id)),
                       sample.span);
  if (options.keeps_recent) keep_recent(series, sample, busy.value_or(100) < limits.gap_busy_pct);
}

}  // namespace gpusol
