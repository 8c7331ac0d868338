#include "analysis/series/distribution.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/printing.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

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

}  // namespace
}  // namespace gpusol
