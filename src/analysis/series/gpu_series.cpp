#include "analysis/series/gpu_series.hpp"

#include <utility>

#include "analysis/capture/activity_log.hpp"
#include "analysis/usage/workload_name.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "model/metric.hpp"
#include "model/profile/recorded_trace.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_workloads = 8;
constexpr Seconds recent_length = 60s;
constexpr std::size_t min_recent_samples = 16;
constexpr std::size_t max_recent_samples = 600;

// A server idles between requests, and takes nearly all memory at once, by design.
bool is_server(std::string_view command) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"vllm serve", "vllm.entrypoints", "VLLM::", "sglang.launch_server", "sglang::", "tritonserver",
       "trtllm-serve", "text-generation-", "ollama", "llama-server"});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return command.contains(sign); });
}

// A job's pods are told by their names. Without a scheduler, its parts have one name and several GPUs each.
std::string job_family_of(const Frame& frame, const Workload& workload) {
  if (workload.scheduler == "kubernetes") return name_job(frame.node, workload).name;
  if (workload.scheduler == "slurm" || workload.gpus.size() < 2) return {};
  return '/' + std::to_string(workload.gpus.size()) + '/' + workload.name;
}

// Returns whether the workload that held the GPU has given way to another.
bool note_holder(GpuSeries& series, const Frame& frame, const Gpu& gpu) {
  const Workload* other = nullptr;
  for (const auto& workload : frame.workloads) {
    if (!std::ranges::contains(workload.gpus, gpu.id)) continue;
    if (workload.id == series.holder) return false;
    if (other == nullptr) other = &workload;
  }
  // A job that is followed is one job, whoever comes and goes beside it.
  return other != nullptr && !std::exchange(series.holder, other->id).empty() && !frame.job;
}

// Of the job's processes on the GPU, or else of all, the one that holds the most memory.
void note_process(GpuSeries& series, const Frame& frame, const Gpu& gpu) {
  series.process.reset();
  double most_bytes = -1;
  for (const auto& process : frame.processes) {
    const auto use = std::ranges::find(process.gpus, gpu.id, &GpuUse::id);
    // Only a process of this machine and this moment has a start time.
    if (!process.start_ticks || use == process.gpus.end() || use->memory_bytes.value_or(0) <= most_bytes ||
        (frame.job && (frame.job->exit_code || process.workload != frame.job->workload)))
      continue;
    most_bytes = use->memory_bytes.value_or(0);
    series.process = {process.pid, base_name(word_at(process.command, 0)).starts_with("python")};
  }
}

// Returns whether a scheduler has given the GPU to someone.
bool note_holders(GpuSeries& series, const Frame& frame, const Gpu& gpu) {
  bool allocated = false;
  for (const Server& server : frame.servers)
    series.runs_server = series.runs_server || std::ranges::contains(server.gpus, gpu.id);
  for (const auto& workload : frame.workloads) {
    if (!std::ranges::contains(workload.gpus, gpu.id)) continue;
    allocated = allocated || !workload.scheduler.empty();
    if (!series.holder.empty() && workload.id == series.holder) continue;  // The last sample had it.
    const bool is_new =
        series.workloads.size() < max_workloads && series.workloads.insert(workload.id).second;
    if (!is_new) continue;
    if (series.workloads.size() == 1) series.job_family = job_family_of(frame, workload);
    series.runs_server =
        series.runs_server || std::ranges::any_of(frame.processes, [&](const Process& process) {
          return process.workload == workload.id && is_server(process.command);
        });
  }
  return allocated;
}

// For how long the job that is followed has had the GPU, and for how long others have.
void note_sharing(GpuSeries& series, const Frame& frame, const Gpu& gpu) {
  if (!frame.job) return;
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
}

void note_memory(GpuSeries& series, const GpuReadings& r, const Thresholds& limits, GpuSample& sample) {
  constexpr double min_move = 16 * mebibyte;
  const Reading total = r.memory_total_bytes.or_else(r.memory_used_bytes + r.memory_free_bytes);
  series.memory_total_bytes = total.or_else(series.memory_total_bytes);
  if (!total || !r.memory_used_bytes) return;
  const Reading taken = r.memory_used_bytes + r.memory_reserved_bytes.value_or(0);
  const double free_bytes = r.memory_free_bytes.value_or(std::max(0.0, *total - *taken));
  series.least_free_bytes = std::min(free_bytes, series.least_free_bytes.value_or(free_bytes));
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
  return busy.or_else(r.sm_active_pct).value_or(0) >= 90 && r.compute_sol_pct.value_or(100) < nothing_pct &&
         r.dram_pct.value_or(100) < nothing_pct &&
         r.nvlink_total_bytes_per_s.value_or(0) < some_traffic_bytes_per_s;
}

void keep_recent(std::deque<RecentSample>& recent, const RecentSample& latest) {
  recent.push_back(latest);
  while (recent.size() > max_recent_samples ||
         (recent.size() > min_recent_samples &&
          latest.sample.span.to - recent.front().sample.span.from > recent_length))
    recent.pop_front();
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
  if (const Reading change = r.busy_pct - std::exchange(series.last_busy_pct, r.busy_pct))
    sample.set(signal::Flutter, std::abs(*change));
  const bool allocated = note_holders(series, frame, gpu);
  note_sharing(series, frame, gpu);
  note_process(series, frame, gpu);
  const StageSigns signs{.is_idle = shows_idle(r, limits),
                         .memory_bytes = r.memory_used_bytes,
                         .steps = frame.progress ? frame.progress->readings.steps.value_or(0) : 0,
                         .has_new_holder = note_holder(series, frame, gpu)};
  series.power_limit_w = gpu.readings.power_limit_w.or_else(series.power_limit_w);
  series.power_default_limit_w = gpu.readings.power_default_limit_w.or_else(series.power_default_limit_w);
  series.read_fp32 = series.read_fp32 || r.fp32_pct;
  series.read_every_pipe = series.read_every_pipe || (r.tensor_pct && r.fp32_pct && r.int_pct);

  series.downsampled.add(sample, options.max_cells);
  // What a profiler slowed is no part of the job's own stages.
  const std::string_view mark = frame.job && is_traced(frame) ? profiling::profiling_mark : options.phase;
  auto phase = series.phases.begin();  // Most runs have no other.
  if (phase == series.phases.end() || phase->first != mark)
    phase = series.phases.try_emplace(std::string{mark}).first;
  phase->second.add(sample, signs, limits);
  series.hung.add(looks_hung(r, busy), sample.span);
  const bool holds_memory = r.memory_used_bytes.value_or(0) > gibibyte;
  // A job is not to blame for the idle time of the one before it.
  if (signs.has_new_holder) series.idle_held.add(false, sample.span);
  series.idle_held.add(busy.value_or(100) < 1 && (holds_memory || (allocated && series.id == gpu.id)),
                       sample.span);
  if (options.keeps_recent) keep_recent(series.recent, {sample, signs});
}

}  // namespace gpusol
