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

}  // namespace
}  // namespace gpusol::made_up
