#pragma once

#include "analysis/plan/curve.hpp"

// The parts of a plan, in the order in which they are worked out.
namespace gpusol::planning {

struct Context {
  const DemandTable* demands;
  const PlanOptions* options;
  Calendar calendar;
};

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
};
Use use_of(const Demand& demand, ResourceId resource, const PlanOptions& options);

Service service_of(const Demand& demand, Slot from);

void infer_kind(WorkloadPlan& plan, CurveView load, const Context& context);
void size_resources(WorkloadPlan& plan, const Context& context);
void add_seasonality(WorkloadPlan& plan, CurveView load, const Context& context);
void add_trend(WorkloadPlan& plan, CurveView load, const Context& context);
void add_advice(WorkloadPlan& plan, const Context& context);
void add_first_step(WorkloadPlan& plan);

/// Packs development workloads that have a GPU each onto fewer.
void add_sharing(std::span<WorkloadPlan> plans);

}  // namespace gpusol::planning
