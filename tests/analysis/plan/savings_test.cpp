#include "analysis/plan/wording.hpp"
#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

using planning::GroupBy;
using testing::HasSubstr;

constexpr double week_hours = 7 * 24;

/// A week of three nodes. On n1, a service needs 3 of its 8 GPUs. On n2, a job never uses its 4 GPUs, another
/// uses 2 well, somebody works on 1 without a pod, and 1 is free. On n3, nothing runs.
Frames mixed_fleet() {
  Frames second = record(7 * day,
                         {always(busy(0)), always(busy(0)), always(busy(0)), always(busy(0)),
                          always(busy(95)), always(busy(95)), always(busy(40)), always(busy(0, 0))},
                         hour, "n2");
  for (Frame& frame : second) {
    add_workload(frame, "slurm/1", {.gpus = 4, .cores = 12, .memory_gib = 70}).user = "ada";
    add_workload(frame, "slurm/2", {.first_gpu = 4, .gpus = 2, .cores = 12, .memory_gib = 70}).user = "ada";
  }
  return joined(joined(as_replicas(record_days(7, copies(8, always(busy(28))))), second),
                record(7 * day, copies(4, always(busy(0, 0))), hour, "n3"));
}

TEST(Savings, AndHoursAreTheTruthUnderEveryGrouping) {
  const Frames frames = mixed_fleet();
  for (const GroupBy by :
       {GroupBy::Workload, GroupBy::Namespace, GroupBy::User, GroupBy::Job, GroupBy::Node}) {
    SCOPED_TRACE(planning::group_by_names.at(std::to_underlying(by)));
    const Planned planned{frames, {.by = by, .price = 2.0}};
    const planning::Plan& plan = planned.plan;
    double allocated = 0;
    double wasted = 0;
    double saving = *plan.release.value().saving.gpu_hours;
    for (const WorkloadPlan& own : plan.workloads) {
      allocated += *own.allocated_hours().gpu_hours;
      wasted += *own.wasted_hours().cost;
      for (const planning::Advice& advice : own.advice) saving += advice.saving.gpu_hours.value_or(0);
    }
    EXPECT_NEAR(allocated, 15 * week_hours, 1e-6);
    EXPECT_NEAR(wasted, 2 * ((8 * 0.72) + 4 + (2 * 0.05) + 0.6) * week_hours, 1e-6);
    EXPECT_NEAR(plan.total.hours.unallocated, 5 * week_hours, 1e-6);
    EXPECT_NEAR(saving, (5 + 4 + 4) * 730, 1e-6);
    EXPECT_NEAR(*plan.saving().cost, 2 * saving, 1e-6);
  }
}

TEST(Savings, ComeAsActionsWithAnOwnerAndAllTheirSteps) {
  const Planned planned{mixed_fleet(), {.price = 2.0}};
  Names lines;
  for (const planning::Advice* action : planned.plan.actions()) {
    lines.push_back(fmt::format("{}; {}; {}", action->title, planning::owner_of(action->subject),
                                saving_words(*action, planned.plan.options)));
  }
  EXPECT_EQ(lines,
            (Names{"Cut ml/llm from 8 to 3 GPUs; namespace ml; Saves about 3,650 GPU-hours ($7,300) a month.",
                   "Give back 1 empty node with 4 GPUs; the cluster's administrator; Saves about 2,920 "
                   "GPU-hours ($5,840) a month.",
                   "Take back 4 GPUs from slurm/1; ada; Saves about 2,920 GPU-hours ($5,840) a month."}));
  EXPECT_EQ(planning::headline_of(planned.plan),
            "3 actions would save about 9,490 GPU-hours ($18,980) a month.");
  std::string commands;
  for (const planning::Step& step : planned.plan.actions().at(0)->steps)
    commands += step.settings.substr(step.settings.rfind('=') + 1);
  EXPECT_EQ(commands, "76543");
}

TEST(Savings, OfSeveralLeversNeverPassWhatTheWorkloadHas) {
  // It is idle for 22 hours a day, and would also fit a slice.
  const Script session = [](int second) { return busy(second % day < 2 * hour ? 10 : 0, 6); };
  Frames frames = record_days(7, copies(3, session));
  for (Frame& frame : frames) {
    for (int gpu = 0; gpu < 3; ++gpu)
      add_workload(frame, fmt::format("jupyter-x{}", gpu), {.first_gpu = gpu});
  }
  const Planned planned{frames};
  EXPECT_THAT(advice_ids(planned.plan.workloads.at(0)),
              testing::IsSupersetOf({"reclaim", "mig", "time-slice"}));
  EXPECT_NEAR(*planned.plan.saving().gpu_hours, 3 * 730.0 * 22 / 24, 1e-3);
}

TEST(Reclaim, TakesBackGpusThatWereNeverUsedWhateverTheWorkloadIs) {
  const Script loads_a_model = [](int second) { return busy(second < 10 * minute ? 30 : 0); };
  for (const char* name : {"slurm/7", "jupyter-a", "llm-5d8f7b6c9-bcdfg"}) {
    SCOPED_TRACE(name);
    for (const int used : {0, 3}) {
      std::vector<Script> gpus = copies(used, always(busy(70)));
      gpus.resize(4, loads_a_model);
      Frames frames = joined(record(hour, gpus, 5 * minute), between(record_days(7, gpus), hour, 7 * day));
      for (Frame& frame : frames) add_workload(frame, name, {.gpus = 4});
      const WorkloadPlan own = first_plan(frames);
      EXPECT_EQ(sizing(own), fmt::format("over: {}", used));
      EXPECT_NEAR(*advice_of(own, "reclaim").saving.gpu_hours, (4 - used) * 730, 1e-6);
      EXPECT_THAT(own.settings, testing::ContainsRegex(used == 0 ? "gpu=0|replicas=0|Leave out" : "gpus?=3"));
    }
  }
}

TEST(Reclaim, SparesAGpuThatWorksOnceAMonthOrOnlyALittle) {
  const Script monthly = [](int second) { return busy(second / day == 2 ? 90 : 0); };
  for (const Script& script : {monthly, always(busy(0.4))}) {
    Frames frames = record_days(14, copies(2, script));
    for (Frame& frame : frames) add_workload(frame, "slurm/7", {.gpus = 2});
    EXPECT_EQ(sizing(first_plan(frames)), "right: 2");
  }
}

TEST(EmptyNode, IsNoWorkloadAndIsGivenBackOnlyAfterAWeek) {
  const Planned planned{record_days(4, copies(8, always(busy(0, 0))))};
  EXPECT_EQ(planned.plan.workloads.size(), 0U);
  EXPECT_EQ(planned.plan.actions().size(), 0U);
  EXPECT_THAT(summary_of(planned.plan).at(1), HasSubstr("768 GPU-hours were not allocated to anyone"));
}

}  // namespace
}  // namespace gpusol::made_up
