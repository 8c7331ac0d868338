#include "analysis/series/downsampled_series.hpp"

#include <gtest/gtest.h>

#include "support/printing.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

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
  for (const std::size_t gap : {1, 2, 3}) EXPECT_EQ(parts[gap].covered().count(), 0) << "part " << gap;
  EXPECT_EQ(parts[4].max(), 5000.0);
  EXPECT_NEAR(parts[4].covered().count(), 20'000, 1e-3);
}

}  // namespace
}  // namespace gpusol
