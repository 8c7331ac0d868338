#pragma once

#include "analysis/plan/demand_table.hpp"
#include "analysis/plan/forecast.hpp"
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

struct Resource {
  std::string_view unit;
  Reading allocated, mean, p50, p95, max, typical_peak;
  Verdict verdict = Verdict::TooLittleData;
  Reading target;
  std::vector<double> steps, larger_steps;   ///< The second has those of the first that cut over 20%.
  Reading backtest_size, over_capacity_pct;  ///< The target, and the share of the data that is above it.
  std::string note;
};

/// For each hour from Monday 00:00, in local time, with NaN for one without data. Empty without dates.
using Week = std::vector<float>;

struct OffPeak {
  int start_hour, end_hour;
  /// The start of the window that is open now, or else of the next. Old data has neither this nor the next.
  std::optional<Time> next;
  std::optional<bool> is_peak_now;
};

struct Trend {
  Reading gpus_per_month, uncertainty;  ///< Of the daily peak. The second is two standard errors.
  std::optional<Time> runs_out, earliest, latest;
  Reading uptime_pct;
  Reading throughput_drift_pct, first_token_drift_pct, per_token_drift_pct;
};

/// GPU-hours, and what they cost where that is known.
struct PricedHours {
  Reading gpu_hours, cost;

  [[nodiscard]] PricedHours times(double factor) const {
    return {gpu_hours.times(factor), cost.times(factor)};
  }
};

/// One part of a sum from the ledger, such as `&GpuHours::idle`.
PricedHours priced_part(const LedgerSum& sum, const auto& part) {
  const auto cost = sum.cost();
  return {std::invoke(part, sum.hours), cost ? Reading{std::invoke(part, *cost)} : Reading{}};
}

/// A sentence that says what to do, and the lines to run or to set for it, if there are any.
struct Step {
  std::string text, settings;
};

/// A name, with its GPU-hours in long idle stretches.
using IdleOwner = std::pair<std::string, double>;

/// One action.
struct Advice {
  std::string_view id;
  const Demand* subject = nullptr;  ///< The workload. Null for the cluster itself.
  std::string title, summary;
  std::vector<Step> steps;
  std::string settings;
  PricedHours saving;  ///< In a month, beyond the workload's advice before it. Negative for what it adds.
  std::vector<IdleOwner> owners;
  std::vector<double> replicas;  ///< By hour of the week.
};

struct UnusedGpus {
  double count = 0;
  double in_each_member = 0;  ///< That every pod has.
};

/// What `plan --check` compares with.
struct Service {
  Reading tokens_per_s, first_token_s, per_token_s, queue_pct;
};

struct WorkloadPlan {
  const Demand* demand;
  Kind kind = Kind::Training;
  std::string_view kind_reason;
  bool has_finished = false;
  bool is_running = false;  ///< It was there on the last day of the data, and had not finished.
  double covered_hours = 0;
  double gpu_hours = 0;  ///< Of the GPUs that are sized. For a machine, those are all that it has.
  LedgerSum account;
  Reading price;  ///< Of one of its GPU-hours.
  std::optional<Basis> basis;
  std::string why_no_cut;   ///< What the data lacks for one.
  bool has_queued = false;  ///< Requests waited often, for long, or on the last day.
  UnusedGpus unused;
  double reclaimed_gpus = 0;  ///< Of the unused, those that the first step takes away.
  std::array<Resource, ResourceCount> resources;
  Forecast forecast;  ///< Of the GPUs' load.
  Reading load_now, max_held;
  Reading members;  ///< Its pods, or a job's nodes, now.
  Week week;        ///< The GPUs' mean load.
  std::optional<OffPeak> off_peak;
  Trend trend;
  Service service;
  std::vector<Advice> advice;
  Reading gpus_after_advice;  ///< On average.
  std::string settings;       ///< For the first step.
  std::vector<std::string> watch;

  [[nodiscard]] double member_count() const { return std::max(1.0, std::round(members.value_or(1))); }

  [[nodiscard]] PricedHours priced(Reading gpu_hours_used) const {
    return {gpu_hours_used, gpu_hours_used ? price.times(*gpu_hours_used) : Reading{}};
  }

  [[nodiscard]] PricedHours allocated_hours() const { return priced_part(account, &GpuHours::allocated); }

  /// Its idle hours. Missing if none of its time was measured.
  [[nodiscard]] PricedHours wasted_hours() const {
    const bool is_unknown = account.hours.unmeasured > 0 && !account.hours.busy_pct();
    return is_unknown ? PricedHours{} : priced_part(account, &GpuHours::idle);
  }

  /// Those hours of the data, for a month at the same rate. Missing unless it is running.
  [[nodiscard]] PricedHours monthly(const PricedHours& hours) const {
    return is_running ? hours.times(hours_per_month / covered_hours) : PricedHours{};
  }

  /// Whether advice may take GPUs from it.
  [[nodiscard]] bool can_be_cut() const {
    const Verdict verdict = resources[GpuResource].verdict;
    return is_running && why_no_cut.empty() && !has_queued && !demand->shares_gpus() &&
           (verdict == Verdict::Over || verdict == Verdict::Right);
  }
};

struct PlanOptions {
  GroupBy by = GroupBy::Workload;
  std::optional<Kind> kind;
  Reading network_limit, storage_limit;  ///< In MB/s for each node.
  Prices price;
  Time now;
  std::optional<Time> from;  ///< What came before was not read.
  ZoneOffset zone_offset;
  bool is_partial = false;  ///< The source has left something out, so the true peak may be higher.
};

/// It points into its demand table.
struct Plan {
  const DemandTable* demands;
  PlanOptions options;
  /// One for each group, the most wasteful first. Advice is always worked out by workload, and a group has
  /// that of its workloads, so the saving is the same under every grouping.
  std::vector<WorkloadPlan> workloads;
  std::optional<Advice> release;  ///< For the empty nodes.
  LedgerSum total;
  PricedHours saved, added;  ///< In a month, by the advice that saves and by that which adds.

  /// All advice, with the largest saving or addition first.
  [[nodiscard]] std::vector<const Advice*> actions() const;

  [[nodiscard]] PricedHours saving() const {
    return {saved.gpu_hours - added.gpu_hours, saved.cost - added.cost};
  }

  /// How long before now the data ends. None without dates.
  [[nodiscard]] std::optional<Seconds> age() const;
};

Plan make_plan(const DemandTable& demands, PlanOptions options);

/// What limits the plan's meaning.
void add_plan_notes(const Plan& plan, Notices& notices);

}  // namespace gpusol::planning
