#include "analysis/usage/frame_usage.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/frames.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

TEST(FrameUsage, TheSharesOfASharedGpuAreEstimatesThatAddUp) {
  std::mt19937 random{5};  // NOLINT(bugprone-random-generator-seed): the test is to repeat.
  for (int count = 2; count < 30; ++count) {
    Frame frame = busy_frame(0, 1, count);
    for (Process& process : frame.processes) {
      process.gpus[0].busy_pct = static_cast<double>(50 + (random() % 50));
      process.user = process.pid % 2 == 0 ? "even" : "odd";
    }
    for (const Grouping grouping : {Grouping::Process, Grouping::User}) {
      double sum = 0;
      for (const FrameUsage& usage : usage_by(grouping, frame)) {
        EXPECT_TRUE(usage.is_estimate);
        sum += *usage.memory_sol_pct;
      }
      EXPECT_NEAR(sum, 78, 1e-9);
    }
  }
}

TEST(FrameUsage, TheWorkOfProcessesThatCannotBeSeenIsNobodys) {
  Frame frame = busy_frame(0, 1, 1);
  frame.gpus[0].readings.busy_pct = 100.0;
  frame.processes[0].gpus[0].busy_pct = 10.0;
  const FrameUsage seen = usage_by(Grouping::Process, frame).front();
  EXPECT_NEAR(*seen.memory_sol_pct, 7.8, 1e-9);
  EXPECT_TRUE(seen.is_estimate);
}

TEST(FrameUsage, WithoutBusyTimesOnlyTheOwnerOfAllProcessesHasAShare) {
  Frame frame = busy_frame(0, 2, 2);
  for (Process& process : frame.processes) process.gpus[0].busy_pct = Missing::NotSupported;
  EXPECT_EQ(usage_by(Grouping::Process, frame)[1].compute_sol_pct, Reading{Missing::NotSeparable});
  const FrameUsage job = usage_by(Grouping::Workload, frame).front();
  EXPECT_EQ(job.compute_sol_pct, Reading{14.0});
  EXPECT_FALSE(job.is_estimate);
  EXPECT_EQ(job.gpu_memory_bytes, Reading{4 * gibibyte});
  EXPECT_EQ(job.gpu_memory_total_bytes, Reading{160 * gibibyte});
}

}  // namespace
}  // namespace gpusol
