#include "analysis/report/run_summary.hpp"

#include <gtest/gtest.h>

namespace gpusol {
namespace {

using namespace std::chrono_literals;

TEST(RunSummary, StopsGrowingWhenJobsComeAndGo) {
  RunSummary summary;
  for (int job = 0; job < 1500; ++job) {
    summary.add({.time = Time{job * 1s}, .interval = 1s, .workloads = {{.id = std::to_string(job)}}});
  }
  EXPECT_EQ(summary.workloads().size(), RunSummary::max_workloads);
  EXPECT_EQ(summary.workload_samples_left_out(), 500U);
}

}  // namespace
}  // namespace gpusol
