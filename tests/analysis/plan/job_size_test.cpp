#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

TEST(JobSize, IsJudgedOnAFinishedRunAndKeepsRoomAboveARarePeak) {
  Frames frames =
      record(2 * hour, {always(), always(), always(busy(0, 0)), always(busy(0, 0)), always()}, minute);
  for (Frame& frame : frames) {
    const int second = second_of(frame);
    if (second < hour)
      add_workload(frame, "slurm/7", {.gpus = 4, .memory_gib = second == 600 ? 40.0 : 4.0})
          .readings.rx_bytes_per_s = 1e7;
    add_workload(frame, "slurm/8", {.first_gpu = 4});
    frame.host.link_bytes_per_s = 1.25e9;
  }
  const Planned planned{frames};
  const WorkloadPlan& finished = planned.plan.workloads.at(0);
  EXPECT_EQ(sizing(finished), "over: 2");
  EXPECT_EQ(sizing(finished, CpuResource), "over: 3");
  EXPECT_EQ(sizing(finished, MemoryResource), "over: 48");
  EXPECT_THAT(finished.settings, testing::HasSubstr("#SBATCH --gpus=2\n"));
  EXPECT_EQ(finished.resources[planning::NetworkResource].allocated, 1250.0);
  EXPECT_EQ(sizing(planned.plan.workloads.at(1)), "too-little-data");
  const planning::Plan limited =
      make_plan(*planned.demands, completed({.network_limit = 125}, *planned.demands));
  EXPECT_EQ(limited.workloads.at(0).resources[planning::NetworkResource].allocated, 125.0);
}

Frames node_of_a_finished_job(const std::string& node, double memory_gib) {
  Frames frames = record(2 * hour, {always()}, 5 * minute, node);
  for (Frame& frame : frames) {
    if (second_of(frame) < hour) add_workload(frame, "slurm/7", {.memory_gib = memory_gib});
  }
  return frames;
}

TEST(JobSize, TakesItsMemoryFromTheFullestNode) {
  Frames others;
  for (const char* node : {"n2", "n3", "n4"}) others = joined(others, node_of_a_finished_job(node, 5));
  // Each of the four nodes gets 60 GiB and a fifth more.
  EXPECT_EQ(sizing(first_plan(joined(node_of_a_finished_job("n1", 60), others)), MemoryResource),
            "over: 288");
  EXPECT_THAT(sizing(first_plan(joined(node_of_a_finished_job("n1", 95), others)), MemoryResource),
              testing::HasSubstr("under: "));
}

TEST(JobSize, CountsAPeakInTheLastMinuteWhole) {
  Frames frames = record(2 * hour, {always()}, minute);
  for (Frame& frame : frames) {
    const int second = second_of(frame);
    if (second <= hour) add_workload(frame, "slurm/7", {.memory_gib = second == hour ? 50.0 : 10.0});
  }
  const WorkloadPlan own = first_plan(frames);
  EXPECT_NEAR(*own.resources[MemoryResource].max, 50, 1e-4);
  EXPECT_NEAR(*own.resources[MemoryResource].target, 60, 1e-4);
}

TEST(JobSize, IsNotJudgedForAJobSeenOnlyInPartOrVeryBriefly) {
  Frames frames = between(record(2 * hour, copies(2, always()), minute), 20 * minute, 2 * hour);
  for (Frame& frame : frames) {
    const int second = second_of(frame);
    if (second < hour) add_workload(frame, "slurm/7", {.memory_gib = 5});
    if (second > 1800 && second < 1980) add_workload(frame, "slurm/8", {.first_gpu = 1});
  }
  const Planned planned{frames, {.from = time_at(20 * minute)}};
  const std::vector<WorkloadPlan>& jobs = planned.plan.workloads;
  EXPECT_EQ(sizing(jobs.at(0), MemoryResource), "too-little-data");
  EXPECT_THAT(jobs.at(0).resources[MemoryResource].note, testing::HasSubstr("--from"));
  EXPECT_EQ(sizing(jobs.at(1), MemoryResource), "too-little-data");
}

}  // namespace
}  // namespace gpusol::made_up
