#pragma once

#include <functional>

#include "analysis/plan/demand_table.hpp"
#include "model/notices.hpp"

// How much hardware is needed, and how to get there. docs/plan.md has the rules.
namespace gpusol::planning {

enum class Kind : std::uint8_t { Serving, Training, Dev };
inline constexpr auto kind_names = std::to_array<std::string_view>({"serving", "training", "dev"});

enum class Verdict : std::uint8_t { Over, Right, Under, TooLittleData };
inline constexpr auto verdict_names =
    std::to_array<std::string_view>({"over", "right", "under", "too-little-data"});

enum ResourceId : std::uint8_t {
  GpuResource,
  GpuMemoryResource,
  CpuResource,
  MemoryResource,
  NetworkResource,
  StorageResource,
  ResourceCount
};
inline constexpr auto resource_keys =
    std::to_array<std::string_view>({"gpu", "gpu_memory", "cpu", "memory", "network", "storage"});
inline constexpr auto resource_titles =
    std::to_array<std::string_view>({"GPU", "GPU memory", "CPU", "Memory", "Network", "Storage I/O"});

inline constexpr double headroom = 1.2;
inline constexpr double hours_per_month = 730;
inline constexpr std::size_t hours_per_week = 168;

struct Resource {
  std::string_view unit;
  Reading allocated, mean, p50, p95, max, typical_peak;
  Verdict verdict = Verdict::TooLittleData;
  Reading target;
  std::vector<double> steps, larger_steps;  ///< The second has those of the first that cut over 20%.
  Reading backtest_size, over_capacity_pct;
  std::string note;
};

/// For each hour from Monday 00:00, in local time.
using Week = std::array<Reading, hours_per_week>;

struct OffPeak {
  int start_hour, end_hour;
  Time next;  ///< The start of the window that is open now, or else of the next.
  bool is_peak_now;
};

struct Trend {
  Reading gpus_per_month, uncertainty;  ///< Of the daily peak. The second is two standard errors.
  std::optional<Time> runs_out, earliest, latest;
  Reading uptime_pct;
  Reading throughput_drift_pct, first_token_drift_pct, per_token_drift_pct;
};

struct Advice {
  std::string_view id;
  std::string summary;
  std::string settings;
  Reading gpu_hours_per_month;                         ///< That it saves or frees. Negative for what it adds.
  std::vector<std::pair<std::string, double>> owners;  ///< Of idle GPUs, with their GPU-hours.
  std::vector<double> replicas;                        ///< By hour of the week.
};

/// What `plan --check` compares with.
struct Service {
  Reading tokens_per_s, first_token_s, per_token_s, queue_pct;
};

struct WorkloadPlan {
  const Demand* demand;
  Kind kind = Kind::Training;
  std::string kind_reason;
  bool has_finished = false;
  double covered_hours = 0;
  std::optional<Basis> basis;
  std::array<Resource, ResourceCount> resources;
  Reading load_now, max_held;
  Reading members;        ///< Its pods, or a job's nodes, now.
  Week week, week_peaks;  ///< The GPU load's mean and maximum.
  std::optional<OffPeak> off_peak;
  Trend trend;
  Service service;
  std::vector<Advice> advice;
  std::string settings;  ///< For the first step.
  std::vector<std::string> watch;
  double gpu_hours = 0, wasted_gpu_hours = 0;
  Reading gpu_hours_per_month, spare_gpu_hours_per_month;  ///< Unless it has finished.

  [[nodiscard]] double member_count() const { return std::max(1.0, std::round(members.value_or(1))); }

  /// Without a verdict, no waste does not mean none.
  [[nodiscard]] Reading known_waste() const {
    return wasted_gpu_hours > 0 || resources[GpuResource].verdict != Verdict::TooLittleData ? wasted_gpu_hours
                                                                                            : Reading{};
  }
};

struct PlanOptions {
  GroupBy by = GroupBy::Workload;
  std::optional<Kind> kind;
  Reading network_limit, storage_limit;  ///< In MB/s for each node.
  Reading price;
  Time now;
  std::optional<Time> from;  ///< What came before was not read.
  std::function<std::chrono::seconds(Time)> zone_offset;
  bool is_partial = false;  ///< The source has left something out, so the true peak may be higher.
};

/// It points into its demand table.
struct Plan {
  const DemandTable* demands;
  PlanOptions options;
  std::vector<WorkloadPlan> workloads;  ///< The most wasteful first.

  [[nodiscard]] Reading cost_of(Reading gpu_hours) const {
    return gpu_hours ? options.price.times(*gpu_hours) : Reading{};
  }
};

Plan make_plan(const DemandTable& demands, PlanOptions options);

/// What limits the plan's meaning.
void add_plan_notes(const Plan& plan, Notices& notices);

}  // namespace gpusol::planning
