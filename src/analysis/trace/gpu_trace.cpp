#include "analysis/trace/gpu_trace.hpp"

#include <utility>

#include "model/metric.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_workloads = 8;
constexpr Seconds moments_length = 5s;
constexpr std::size_t most_moments = 12;

// A server idles between requests, and takes nearly all memory at once, by design.
bool is_server(std::string_view command) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"vllm serve", "vllm.entrypoints", "VLLM::", "sglang.launch_server", "sglang::", "tritonserver",
       "trtllm-serve", "text-generation-", "ollama", "llama-server"});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return command.contains(sign); });
}

// Returns whether a scheduler has given the GPU to someone.
bool note_holders(GpuTrace& trace, const Frame& frame, const Gpu& gpu) {
  bool allocated = false;
  for (const Server& server : frame.servers)
    trace.runs_server = trace.runs_server || std::ranges::contains(server.gpus, gpu.id);
  for (const auto& workload : frame.workloads) {
    if (!std::ranges::contains(workload.gpus, gpu.id)) continue;
    allocated = allocated || !workload.scheduler.empty();
    const bool is_new = trace.workloads.size() < most_workloads && trace.workloads.insert(workload.id).second;
    if (!is_new) continue;
    trace.runs_server =
        trace.runs_server || std::ranges::any_of(frame.processes, [&](const Process& process) {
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
        (trace.id != gpu.id && slice_id(gpu.id, use->instance_id.value_or(-1)) != trace.id))
      continue;
    own = own || process.workload == frame.job->workload;
    known_other = known_other || (process.resolved && process.workload != frame.job->workload);
    unknown = unknown || !process.resolved;
  }
  if (own) trace.with_job += gpu.interval;
  // The driver can still list a rank that has just ended.
  trace.with_unknown = own && unknown ? trace.with_unknown + gpu.interval : Seconds{};
  if (known_other || trace.with_unknown > 3s) trace.with_others += gpu.interval;
  return allocated;
}

void note_memory(GpuTrace& trace, const GpuReadings& r, const Thresholds& limits, GpuSample& sample) {
  constexpr double least_move = 16 * mebibyte;
  const Reading total = r.memory_total_bytes.or_else(r.memory_used_bytes + r.memory_free_bytes);
  trace.memory_total_bytes = total.or_else(trace.memory_total_bytes);
  if (!total || !r.memory_used_bytes) return;
  const Reading taken = r.memory_used_bytes + r.memory_reserved_bytes.value_or(0);
  if (*taken < *total * limits.near_full_pct / 100) {
    trace.settled_memory = {};
    return;
  }
  const bool moved = trace.settled_memory && std::abs(*taken - *trace.settled_memory) >= least_move;
  if (moved || !trace.settled_memory) trace.settled_memory = taken;
  sample.set(signal::NearFull, moved ? 1 / sample.weight.count() : 0);
}

bool looks_hung(const GpuReadings& r, Reading busy) {
  constexpr double nothing_pct = 0.5;
  constexpr double some_traffic_bytes_per_s = 1e9;
  return busy.value_or(0) >= 90 && r.compute_sol_pct.value_or(100) < nothing_pct &&
         r.dram_pct.value_or(100) < nothing_pct &&
         r.nvlink_total_bytes_per_s.value_or(0) < some_traffic_bytes_per_s;
}

void keep_recent(GpuTrace& trace, const GpuSample& sample, bool in_gap) {
  if (trace.recent.empty() || trace.recent.back().tally.covered >= moments_length) {
    if (trace.recent.size() == most_moments) trace.recent.pop_front();
    trace.recent.emplace_back();
  }
  trace.recent.back().tally.add(sample);
  if (!std::exchange(trace.in_gap, in_gap) && in_gap) ++trace.recent.back().gaps;
}

}  // namespace

void add_sample(GpuTrace& trace, const Frame& frame, const Gpu& gpu, const Device& device,
                const Intake& intake) {
  if (gpu.state != GpuState::Ok || gpu.interval <= Seconds::zero()) return;
  const GpuReadings& r = device.readings;
  const Thresholds& limits = *intake.limits;
  const Reading busy = effective_busy(r);
  GpuSample sample{frame.time, gpu.interval};
  read_signals(frame, gpu, device, limits, sample);
  note_memory(trace, r, limits, sample);
  const bool allocated = note_holders(trace, frame, gpu);
  trace.power_limit_w = gpu.readings.power_limit_w.or_else(trace.power_limit_w);
  trace.power_default_limit_w = gpu.readings.power_default_limit_w.or_else(trace.power_default_limit_w);
  trace.read_fp32 = trace.read_fp32 || r.fp32_pct;
  trace.read_every_pipe = trace.read_every_pipe || (r.tensor_pct && r.fp32_pct && r.int_pct);

  trace.track.add(sample, intake.most_cells);
  auto phase = trace.phases.find(intake.phase);
  if (phase == trace.phases.end()) phase = trace.phases.try_emplace(std::string{intake.phase}).first;
  phase->second.add(sample, busy, limits);
  trace.hung.add(looks_hung(r, busy), sample.span);
  const bool holds_memory = r.memory_used_bytes.value_or(0) > gibibyte;
  trace.idle_held.add(busy.value_or(100) < 1 && (holds_memory || (allocated && trace.id == gpu.id)),
                      sample.span);
  if (intake.keeps_recent) keep_recent(trace, sample, busy.value_or(100) < limits.gap_busy_pct);
}

}  // namespace gpusol
