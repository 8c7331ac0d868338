#include "analysis/findings/finding_kinds.hpp"

namespace gpusol {
namespace {

constexpr auto input_titles = std::to_array<CauseTitle>({
    {"cpu", "waits for the CPU"},
    {"cpu-quota", "waits for CPU quota"},
    {"storage", "waits for storage"},
    {"network", "waits for network"},
});

constexpr auto failure_titles = std::to_array<CauseTitle>({
    {"gpu-memory", "out of GPU memory"},
    {"host-memory", "out of host memory"},
    {"killed", "the job was killed"},
    {"crash", "the job crashed"},
});

constexpr auto throttle_titles = std::to_array<CauseTitle>({{"heat", "slowed by heat"}});

constexpr auto all_finding_kinds = std::to_array<FindingKind>({
    {.id = "job-failed",
     .title = "the job failed",
     .cause_titles = failure_titles,
     .workloads = rules::job_failure},
    {.id = "straggler", .title = "holds its job up", .peers = rules::stragglers},
    {.id = "hung", .title = "seems hung", .gpu = rules::hung},
    {.id = "input-bound",
     .title = "waits for input",
     .cause_titles = input_titles,
     .load = rules::input_bound},
    {.id = "memory-bound", .title = "memory-bound", .bottleneck = rules::memory_bound},
    {.id = "compute-bound", .title = "compute-bound", .bottleneck = rules::compute_bound},
    {.id = "communication-bound", .title = "waits for its peers", .bottleneck = rules::communication_bound},
    {.id = "underfilled", .title = "kernels too small", .bottleneck = rules::underfilled},
    {.id = "latency-bound", .title = "kernels stall", .bottleneck = rules::latency_bound},
    {.id = "busy-but-underused", .title = "busy, little work", .bottleneck = rules::busy_but_underused},
    {.id = "no-tensor-cores", .title = "no tensor cores", .load = rules::no_tensor_cores},
    {.id = "recurring-pauses", .title = "frequent pauses", .pauses = rules::recurring_pauses},
    {.id = "idle-allocated", .title = "held but idle", .gpu = rules::idle_allocated},
    {.id = "throttled",
     .title = "at its power limit",
     .cause_titles = throttle_titles,
     .load = rules::throttled},
    {.id = "memory-leak",
     .title = "memory grows",
     .gpu = rules::gpu_memory_leak,
     .workloads = rules::workload_memory_leaks},
    {.id = "memory-near-full", .title = "memory near full", .load = rules::memory_near_full},
    {.id = "kv-cache-bound", .title = "KV cache is full", .server = rules::kv_cache_bound},
    {.id = "batch-limited", .title = "batch limit too low", .server = rules::batch_limited},
    {.id = "underloaded-server", .title = "too little traffic", .server = rules::underloaded_server},
});

}  // namespace

std::string_view FindingKind::title_for(std::string_view cause) const {
  for (const CauseTitle& entry : cause_titles) {
    if (entry.cause == cause) return entry.title;
  }
  return title;
}

std::span<const FindingKind> finding_kinds() { return all_finding_kinds; }

std::vector<std::string_view> finding_ids() {
  std::vector<std::string_view> ids;
  ids.reserve(all_finding_kinds.size());
  for (const FindingKind& kind : all_finding_kinds) ids.push_back(kind.id);
  return ids;
}

}  // namespace gpusol
