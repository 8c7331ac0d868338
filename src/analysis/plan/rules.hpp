#pragma once

#include "analysis/plan/plan.hpp"

// The parts of a plan, in the order in which they are worked out.
namespace gpusol::planning {

/// A workload that goes on is judged after three days. A log of that long lacks a few minutes at its ends.
inline constexpr Slot min_slots = (3 * slots_per_day) - 6;

/// A resource is full above this share, and a server is short of it after that many such slots in a day.
inline constexpr double full_share = 0.9;
inline constexpr Slot full_slots = 6;

/// Less than this share of a workload's GPU time is not worth a change.
inline constexpr double min_gain = 0.1;

struct Context {
  Context(const DataSpan& data, const PlanOptions& plan_options)
      : span{data}, options{&plan_options}, calendar{data, plan_options.zone_offset} {}

  DataSpan span;
  const PlanOptions* options;
  Calendar calendar;

  /// Whether the data reaches up to the present, give or take a day.
  [[nodiscard]] bool is_current() const {
    return span.is_dated && std::chrono::abs(options->now - start_of(span.end)) <= std::chrono::days{1};
  }
};

/// Up to a multiple of the grain, and to one at least.
double round_up(double size, double grain);

/// The size now. One that moves with the load, as under an autoscaler, counts at its highest of the last day.
Reading current_size(CurveView sizes, bool has_finished);

/// The fewest GPUs that it can be cut by.
double gpu_grain(Kind kind, const Demand& demand);

/// The sizes on the way down, with each cut at most 20% where the grain allows.
void add_steps(Resource& resource, double grain);

/// A resource's use and its allocation, slot by slot.
struct Use {
  std::string_view unit;
  Curve used, allocated;
  Reading mean;  ///< Only where `used` has each hour's highest, and so cannot give it.
};
Use use_of(const Demand& demand, ResourceId resource, const PlanOptions& options);

Service service_of(const Demand& demand, Slot from);

void infer_kind(WorkloadPlan& plan, CurveView load, const Context& context);

/// The hours of the day that the curve always lacks, such as "09:00 to 19:00". Empty if there are none.
std::string unseen_hours(CurveView curve, const Calendar& calendar);

/// A clause that follows "but". Empty if the data allows a cut.
std::string why_no_cut(const WorkloadPlan& plan, CurveView load, const Context& context);

UnusedGpus unused_gpus_of(const WorkloadPlan& plan, CurveView load);

/// A service with several replicas keeps two.
double min_replicas(const WorkloadPlan& plan);

void size_resources(WorkloadPlan& plan, const Context& context);
void add_seasonality(WorkloadPlan& plan, CurveView load, const Context& context);
void add_trend(WorkloadPlan& plan, const Context& context);
void add_advice(WorkloadPlan& plan, CurveView load, const Context& context);
void add_first_step(WorkloadPlan& plan);

/// Adds advice after which the workload has that many GPUs on average. It saves only what the advice before
/// it has left, so no hour is counted twice.
void add_saving(WorkloadPlan& plan, Advice advice, Reading gpus_after);

/// MIG or time-slicing, for one workload.
void add_slicing(WorkloadPlan& plan);

/// Packs development workloads that have a GPU each onto fewer.
void add_sharing(std::span<WorkloadPlan> plans);

/// All of the above but the sharing. `price` is that of one of its GPU-hours.
WorkloadPlan plan_workload(const Demand& demand, Reading price, const Context& context);

}  // namespace gpusol::planning
