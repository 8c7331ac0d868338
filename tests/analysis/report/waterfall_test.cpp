#include "analysis/report/waterfall.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/printing.hpp"

namespace gpusol {
namespace {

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

}  // namespace
}  // namespace gpusol
