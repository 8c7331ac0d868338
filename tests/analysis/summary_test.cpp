#include "analysis/report/run_summary.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/printing.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

TEST(Waterfall, RaisesTheDutyCycleToWhatTheCountersShow) {
  const auto steps = waterfall_of({.busy_pct = 10.0, .compute_sol_pct = 40.0, .sm_active_pct = 30.0});
  EXPECT_EQ(steps->idle_pct, 60.0);
  EXPECT_EQ(steps->unfilled_pct, 0.0);
  EXPECT_EQ(steps->waiting_pct, 0.0);
  EXPECT_EQ(steps->delivered_pct, 40.0);
}

TEST(Waterfall, SumsTheStepsThatItCannotTellApart) {
  const auto steps = waterfall_of({.busy_pct = 90.0, .compute_sol_pct = 20.0});
  EXPECT_FALSE(steps->unfilled_pct);
  EXPECT_FALSE(steps->waiting_pct);
  EXPECT_EQ(steps->unknown_pct, 70.0);
  EXPECT_FALSE(waterfall_of({.power_w = 300.0}));
}

TEST(Waterfall, AddsUpTo100ForAnyMixOfReadings) {
  std::mt19937 random{1};
  const auto maybe = [&] { return random() % 4 == 0 ? Reading{} : static_cast<double>(random() % 101); };
  WaterfallMean mean;
  for (int round = 0; round < 2000; ++round) {
    const auto steps = waterfall_of({.busy_pct = maybe(),
                                     .compute_sol_pct = maybe(),
                                     .sm_active_pct = maybe(),
                                     .sm_clock_mhz = maybe(),
                                     .sm_clock_max_mhz = maybe()});
    if (steps) mean.add(*steps, Seconds{1 + (random() % 9)});
    for (const Waterfall& waterfall : {steps.value_or(Waterfall{}), mean.result()}) {
      double sum = 0;
      for (const auto& step : waterfall_steps) {
        ASSERT_GE((waterfall.*step.field).value_or(0), 0);
        sum += (waterfall.*step.field).value_or(0);
      }
      ASSERT_NEAR(sum, 100, 1e-6);
    }
  }
}

TEST(Distribution, GivesQuantilesWithinItsStatedError) {
  std::mt19937 random{2};
  std::lognormal_distribution<double> draw{10, 3};
  std::vector<double> values(10'000);
  Distribution distribution;
  for (double& value : values) distribution.add(value = draw(random), 1s);
  std::ranges::sort(values);
  for (const std::size_t percentile : {1, 50, 95, 100}) {
    const double exact = values[(percentile * 100) - 1];
    const double found = *distribution.quantile(static_cast<double>(percentile) / 100);
    EXPECT_GE(found, exact);
    EXPECT_LE(found, exact * 1.008);
  }
}

TEST(Distribution, WeighsByTimeAndIgnoresWhatIsMissing) {
  Distribution distribution;
  distribution.add(Missing::Stalled, 100s);
  EXPECT_EQ(distribution.quantile(0.5), Missing::Stalled);
  for (int i = 0; i < 4; ++i) distribution.add(0.0, 1s);
  distribution.add(50.0, 6s);
  EXPECT_EQ(distribution.quantile(0.5), 50.0);
  EXPECT_EQ(distribution.rollup().mean(), 30.0);
}

TEST(Rollup, KeepsARarePeakThroughEveryMerge) {
  Rollup week;
  for (int hour = 0; hour < 168; ++hour) {
    Rollup part;
    part.add(400e6, 3599s);
    part.add(hour % 60 == 0 ? 1.1e9 : 400e6, 1s);
    week.add(part);
  }
  EXPECT_EQ(week.max(), 1.1e9);
  EXPECT_NEAR(*week.mean(), 400e6, 1e4);
}

TEST(DownsampledSeries, LeavesAGapEmptyAndKeepsPeaksHoweverLongTheRun) {
  DownsampledSeries<1> downsampled;
  for (int second = 1; second <= 100'000; ++second) {
    Sample<1> sample{Time{second * 1s}, 1s};
    sample.set(0, second == 90'000 ? 5000.0 : 10.0);
    if (second <= 20'000 || second > 80'000) downsampled.add(sample, 128);
  }
  const auto parts = downsampled.parts(0, {Time{}, Time{100'000s}}, 5);
  EXPECT_LE(downsampled.cells().size(), 128U);
  EXPECT_EQ(parts[0].mean(), 10.0);
  EXPECT_TRUE(parts[1].empty() && parts[2].empty() && parts[3].empty());
  EXPECT_EQ(parts[4].max(), 5000.0);
  EXPECT_NEAR(parts[4].covered().count(), 20'000, 1e-3);
}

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
