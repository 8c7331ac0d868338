#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

TEST(Advice, AutoscalesByTheLocalHourOrFillsTheQuietHoursWithBatchWork) {
  const WorkloadPlan own = first_plan(as_replicas(record(7 * day, copies(8, daily(5, 40)), 15 * minute)),
                                      {.zone_offset = [](Time) { return std::chrono::seconds{9 * hour}; }});
  // Nine hours east of UTC, the load is lowest at noon and highest at midnight.
  EXPECT_EQ(own.off_peak.value().start_hour, 8);
  EXPECT_EQ(own.off_peak.value().end_hour, 16);
  const planning::Advice autoscale = advice_of(own, "autoscale");
  ASSERT_EQ(autoscale.replicas.size(), 7U * 24);
  EXPECT_EQ(autoscale.replicas[12], 2);
  EXPECT_EQ(autoscale.replicas[0], 5);
  EXPECT_THAT(autoscale.settings, testing::HasSubstr("pod=~\"llm-"));
  // An autoscaler must not skip the steps.
  EXPECT_THAT(autoscale.settings, testing::HasSubstr("\n  maxReplicaCount: 8\n"));
  const planning::Advice batch = advice_of(own, "batch-off-peak");
  EXPECT_THAT(batch.summary, testing::HasSubstr("2 of its 4 GPUs, or 16 GPU-hours a day"));
  EXPECT_EQ(batch.saving.gpu_hours, unread);
}

/// Four users' notebooks, which each work for two hours a day.
Frames notebooks() {
  const auto works_from = [](int first_hour, double used_gib) -> Script {
    return [=](int second) { return busy(((second / hour) + 24 - first_hour) % 24 < 2 ? 90 : 0, used_gib); };
  };
  Frames frames = record_days(3, {works_from(0, 8), works_from(5, 8), works_from(0, 8), works_from(9, 65)});
  for (Frame& frame : frames) {
    for (int gpu = 0; const std::string user : {"a", "b", "clashes", "large"})
      add_workload(frame, "jupyter-" + user, {.first_gpu = gpu++}).user = user;
  }
  return frames;
}

TEST(Advice, ReclaimsIdleNotebooksByOwnerAndSharesThemByMemoryAndOverlap) {
  const Planned planned{notebooks()};
  const WorkloadPlan& first = planned.plan.workloads.at(0);
  const auto owners = advice_of(first, "reclaim").owners;
  ASSERT_EQ(owners.size(), 1U);
  EXPECT_EQ(owners[0].first, "a");
  EXPECT_NEAR(owners[0].second, 3 * 22, 1e-6);
  Names sharing;
  for (const WorkloadPlan& own : planned.plan.workloads) {
    if (std::ranges::contains(advice_ids(own), "time-slice")) sharing.push_back(own.demand->name);
  }
  EXPECT_EQ(sharing, (Names{"ml/jupyter-a", "ml/jupyter-b"}));
  EXPECT_THAT(advice_of(first, "time-slice").settings, testing::HasSubstr("replicas: 2"));
}

Names groups_of_notebooks(planning::GroupBy by) {
  const Planned planned{notebooks(), {.by = by}};
  Names groups;
  for (const WorkloadPlan& own : planned.plan.workloads)
    groups.push_back(fmt::format("{} is {}", own.demand->name, sizing(own)));
  return groups;
}

TEST(Advice, IsGivenByUserNamespaceOrNode) {
  EXPECT_EQ(groups_of_notebooks(planning::GroupBy::User),
            (Names{"a is right: 1", "b is right: 1", "clashes is right: 1", "large is right: 1"}));
  EXPECT_EQ(groups_of_notebooks(planning::GroupBy::Namespace), Names{"ml is right: 4"});
  EXPECT_EQ(groups_of_notebooks(planning::GroupBy::Node), Names{"n1 is right: 4"});
}

TEST(Advice, FitsASmallServerIntoAMigSlice) {
  EXPECT_THAT(advice_of(first_plan(record_days(7, {daily(2, 20, 12)})), "mig").summary,
              testing::HasSubstr("2g MIG slice"));
}

TEST(Advice, DoesNotSplitWhatOneGpuHoldsOverTwo) {
  const auto sessions = [](double used_gib) {
    const Script session = [=](int second) { return busy(second % day < 2 * hour ? 10 : 0, used_gib); };
    return first_plan(record_days(3, copies(8, session)));
  };
  EXPECT_THAT(advice_of(sessions(30), "time-slice").summary, testing::HasSubstr("would fit on 4"));
  EXPECT_EQ(advice_ids(sessions(45)), Names{"reclaim"});
}

}  // namespace
}  // namespace gpusol::made_up
