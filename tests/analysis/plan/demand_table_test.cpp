#include <ranges>
#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

Frames without_second_day(const Frames& frames) {
  return joined(between(frames, 0, day), between(frames, 2 * day, 9 * day));
}

Frames node_of_a_long_job(const std::string& node) {
  Frames frames = record(4 * day, {always({.busy = 60, .sm = 60})}, hour, node);
  for (Frame& frame : frames) add_workload(frame, "slurm/7", {});
  return frames;
}

TEST(DemandTable, DoesNotTakeGapsOrLostGpusForIdle) {
  Frames lost_at_first = node_of_a_long_job("n1");
  for (Frame& frame : lost_at_first) {
    if (second_of(frame) >= day) break;
    frame.gpus[0].state = GpuState::Lost;
    frame.gpus[0].readings = {};
  }
  const WorkloadPlan own = first_plan(joined(lost_at_first, without_second_day(node_of_a_long_job("n2"))));
  EXPECT_NEAR(*own.resources[GpuResource].mean, 2 * 0.6, 1e-3);
  // Of the seven GPU-days that were seen, one was lost.
  EXPECT_NEAR(*own.trend.uptime_pct, 100.0 * 6 / 7, 1e-3);
}

TEST(DemandTable, DoesNotTakeAGpuThatLacksSamplesForIdle) {
  Frames frames = record_days(4, copies(2, always(busy(50))));
  for (Frame& frame : frames) {
    if (second_of(frame) / day == 2) frame.gpus.pop_back();
  }
  const WorkloadPlan own = first_plan(frames);
  EXPECT_EQ(own.resources[GpuResource].mean, 1.0);
  EXPECT_EQ(own.resources[GpuResource].allocated, 2.0);
}

TEST(DemandTable, DoesNotTakeAGapForUptime) {
  EXPECT_EQ(first_plan(without_second_day(record_days(4, {always()}))).trend.uptime_pct, unread);
}

TEST(DemandTable, PlansFromTheTimeAfterAClockWasSetAndNotFromAStraySample) {
  for (const std::chrono::days error :
       {std::chrono::days{-20'458}, std::chrono::days{-400}, std::chrono::days{9000}}) {
    Frames frames = record_days(4, {always()});
    Frame& stray = error.count() < 0 ? frames.front() : frames.back();
    stray.time += error;
    const auto demands = demands_of(frames);
    EXPECT_EQ(demands->span().end - demands->span().first, 95 * planning::slots_per_hour) << error.count();
    EXPECT_TRUE(demands->has_stray_samples());
  }
}

TEST(DemandTable, OfALargeFleetKeepsEachHoursPeakAndTheTrueMean) {
  // Its memory goes through 10, 20 and 30 GiB, and is 70 GiB once.
  const Script memory = [](int second) {
    return busy(90, second == 3 * day ? 70 : 10 * (1 + (second / 300 % 3)));
  };
  planning::DemandTable demands{planning::GroupBy::Workload, {}, planning::slots_per_day};
  for (const Frame& frame : record(4 * day, {memory}, 5 * minute)) demands.add(frame);
  demands.finish();
  const planning::Plan plan = make_plan(demands, completed({}, demands));
  const planning::Resource& used = plan.workloads.at(0).resources[GpuMemoryResource];
  EXPECT_EQ(used.max, 70.0);
  EXPECT_EQ(used.p50, 30.0);
  EXPECT_NEAR(*used.mean, 20.05, 0.01);
}

// Each node's part is far below what two bytes can tell apart in the sum of all.
TEST(DemandTable, AddsUpAJobsNodesExactlyWhenEachGivesAStretchInARow) {
  constexpr int nodes = 60;
  const Script memory = [](int second) { return busy(90, 10.01 + (second / 300 % 3)); };
  Frames frames = record(day + (4 * hour), {memory}, 5 * minute);
  for (Frame& frame : frames) add_workload(frame, "slurm/7", {});
  const auto is_same_stretch = [](const Frame& left, const Frame& right) {
    const auto of = [](const Frame& own) {
      return (own.time - planning::slot_length).time_since_epoch() / node_stretch;
    };
    return of(left) == of(right);
  };
  for (const planning::Slot fine_slots : {planning::DemandTable::usual_fine_slots, planning::Slot{1}}) {
    planning::DemandTable demands{planning::GroupBy::Workload, {}, fine_slots};
    for (const auto stretch : frames | std::views::chunk_by(is_same_stretch)) {
      for (int node = 0; node < nodes; ++node) {
        for (Frame& frame : stretch) {
          frame.node = std::to_string(node);
          demands.add(frame);
        }
      }
    }
    demands.finish();
    const planning::Plan plan = make_plan(demands, completed({}, demands));
    const planning::Resource& used = plan.workloads.at(0).resources[GpuMemoryResource];
    EXPECT_NEAR(*used.max, nodes * 12.01, 0.25);
    EXPECT_NEAR(*used.mean, nodes * 11.01, 0.25);
    EXPECT_EQ(plan.workloads.at(0).resources[GpuResource].allocated, Reading{nodes});
  }
}

}  // namespace
}  // namespace gpusol::made_up
