#pragma once

#include <gmock/gmock.h>

#include <numbers>

#include "analysis/plan/plan.hpp"
#include "support/made_up.hpp"
#include "support/models.hpp"
#include "support/printing.hpp"

// Days of load that never happened, and their plans.
namespace gpusol::made_up {

using planning::CpuResource, planning::GpuMemoryResource, planning::GpuResource, planning::MemoryResource;
using planning::PlanOptions, planning::WorkloadPlan;

/// A GPU of which only busy time and memory are known.
constexpr Activity busy(double pct, double used_gib = 60) {
  return without_counters({.busy = pct, .used_gib = used_gib});
}

/// Highest at 15:00 and lowest at 03:00, in UTC.
inline double daily_wave(double low, double high, int second) {
  return low + ((high - low) * (1 + std::cos(2 * std::numbers::pi * (second - (5 * hour)) / day)) / 2);
}

inline Script daily(double low_pct, double high_pct, double used_gib = 60) {
  return [=](int second) { return busy(daily_wave(low_pct, high_pct, second), used_gib); };
}

/// A frame for each hour.
inline Frames record_days(int days, const std::vector<Script>& gpus) {
  return record(days * day, gpus, hour);
}

struct Usage {
  int first_gpu = 0, gpus = 1;
  double cores = 2, memory_gib = 10;
};

/// Adds a workload that was given 16 cores and 100 GiB. A name with a slash is a Slurm job's, and any other
/// is a pod's.
inline Workload& add_workload(Frame& frame, std::string_view name, const Usage& usage) {
  Workload& workload = frame.workloads.emplace_back();
  const bool is_pod = !name.contains('/');
  workload.id = std::string{is_pod ? "pod/" : ""}.append(name);
  workload.scheduler = is_pod ? "kubernetes" : "slurm";
  if (is_pod) {
    workload.name = name;
    workload.name_space = "ml";
  }
  workload.gpus = ids_of_gpus(frame, usage.first_gpu, usage.gpus);
  workload.readings = {.cpu_used_cores = usage.cores,
                       .cpu_allocated_cores = 16,
                       .memory_used_bytes = usage.memory_gib * gibibyte,
                       .memory_allocated_bytes = 100 * gibibyte};
  return workload;
}

/// Adds pods of the deployment "llm", with a GPU each.
inline void add_replicas(Frame& frame, int count, double cores = 2) {
  for (int gpu = 0; gpu < count; ++gpu)
    add_workload(frame, "llm-5d8f7b6c9-" + std::string(5, "bcdfghjk"[gpu]),
                 {.first_gpu = gpu, .cores = cores});
}

/// Each GPU belongs to a replica.
inline Frames as_replicas(Frames frames, double cores = 2) {
  for (Frame& frame : frames) add_replicas(frame, static_cast<int>(frame.gpus.size()), cores);
  return frames;
}

struct Serving {
  double kv_cache_pct = 10, tokens_per_s = 100, waiting = 0;
  Reading per_token_s = 0.02;
  bool has_model = false;
};

/// Adds a server to each workload, for requests of 1,000 tokens in and 500 out.
inline void add_servers(Frame& frame, const Serving& serving) {
  for (const Workload& workload : frame.workloads) {
    Server& server = frame.servers.emplace_back();
    server.id = server.workload = workload.id;
    server.engine = "vllm";
    server.gpus = workload.gpus;
    if (serving.has_model) server.settings.model = Model{dense_shape};
    server.readings = {.output_tokens_per_s = serving.tokens_per_s,
                       .running_requests = 200,
                       .waiting_requests = serving.waiting,
                       .kv_cache_pct = serving.kv_cache_pct,
                       .time_per_token_s = serving.per_token_s,
                       .input_len = 1000,
                       .output_len = 500};
  }
}

inline std::unique_ptr<planning::DemandTable> demands_of(const Frames& frames,
                                                         planning::GroupBy by = planning::GroupBy::Workload) {
  auto demands = std::make_unique<planning::DemandTable>(by, Thresholds{});
  for (const Frame& frame : frames) demands->add(frame);
  demands->finish();
  return demands;
}

/// Local time is UTC, and now is the end of the data, unless the options say otherwise.
inline PlanOptions completed(PlanOptions options, const planning::DemandTable& demands) {
  if (!options.zone_offset) options.zone_offset = [](Time) { return std::chrono::seconds{0}; };
  if (options.now == Time{}) options.now = planning::start_of(demands.span().end);
  return options;
}

/// A plan, with the table that it points into.
struct Planned {
  explicit Planned(const Frames& frames, const PlanOptions& options = {})
      : demands{demands_of(frames, options.by)}, plan{make_plan(*demands, completed(options, *demands))} {}

  std::unique_ptr<planning::DemandTable> demands;
  planning::Plan plan;
};

/// That of the most wasteful workload, without its demand.
inline WorkloadPlan first_plan(const Frames& frames, const PlanOptions& options = {}) {
  WorkloadPlan plan = Planned{frames, options}.plan.workloads.at(0);
  plan.demand = nullptr;
  return plan;
}

/// The verdict and the target, such as "over: 3".
inline std::string sizing(const WorkloadPlan& plan, planning::ResourceId id = GpuResource) {
  const planning::Resource& resource = plan.resources.at(id);
  const std::string_view verdict = planning::verdict_names.at(std::to_underlying(resource.verdict));
  return resource.target ? fmt::format("{}: {:g}", verdict, *resource.target) : std::string{verdict};
}

inline std::string_view kind_of(const WorkloadPlan& plan) {
  return planning::kind_names.at(std::to_underlying(plan.kind));
}

inline std::string_view basis_of(const WorkloadPlan& plan) {
  return plan.basis ? planning::basis_names.at(std::to_underlying(*plan.basis)) : "";
}

inline Names advice_ids(const WorkloadPlan& plan) {
  Names ids;
  for (const planning::Advice& advice : plan.advice) ids.emplace_back(advice.id);
  return ids;
}

/// Fails the test if there is no such advice.
inline planning::Advice advice_of(const WorkloadPlan& plan, std::string_view id) {
  for (const planning::Advice& advice : plan.advice) {
    if (advice.id == id) return advice;
  }
  ADD_FAILURE() << id << " is not among the advice " << testing::PrintToString(advice_ids(plan));
  return {};
}

}  // namespace gpusol::made_up
