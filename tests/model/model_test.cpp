#include <fmt/format.h>
#include <gtest/gtest.h>

#include <limits>

#include "model/sol.hpp"
#include "model/text.hpp"
#include "platform/file.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

TEST(Reading, IsNeverANumberUnlessItWasGivenOne) {
  EXPECT_FALSE(Reading{});
  EXPECT_TRUE(Reading{0.0});
  EXPECT_EQ(Reading{std::numeric_limits<double>::infinity()}, Missing::OutOfRange);
  EXPECT_EQ(Reading{std::numeric_limits<double>::quiet_NaN()}, Missing::OutOfRange);
}

TEST(Reading, HandsItsReasonToWhatIsDerivedFromIt) {
  EXPECT_EQ(Reading{Missing::NoPermission}.times(2) + 1.0, Missing::NoPermission);
  EXPECT_EQ(Reading{1.0} + Missing::Stalled, Missing::Stalled);
}

TEST(Sol, IsTheBusiestPipeAndTheBusiestLevel) {
  GpuReadings readings{.tensor_pct = 4.0, .fp32_pct = 31.0, .dram_pct = 20.0, .l2_pct = 64.0};
  derive(readings);
  EXPECT_EQ(readings.compute_sol_pct, 31.0);
  EXPECT_EQ(readings.memory_sol_pct, 64.0);
  EXPECT_FALSE(compute_is_lower_bound(readings));
}

TEST(Sol, IsNeverMadeFromDutyCyclesOrPower) {
  GpuReadings readings{
      .busy_pct = 100.0, .memory_busy_pct = 100.0, .tensor_pct = Missing::InUse, .power_w = 700.0};
  derive(readings);
  EXPECT_EQ(readings.compute_sol_pct, Missing::InUse);
  EXPECT_FALSE(readings.memory_sol_pct);
}

TEST(Memory, HasATotalOnlyWhenTheReserveIsKnown) {
  GpuReadings readings{.memory_used_bytes = 5.0, .memory_free_bytes = 10.0};
  derive(readings);
  EXPECT_FALSE(readings.memory_total_bytes);
  readings.memory_reserved_bytes = 1.0;
  derive(readings);
  EXPECT_EQ(readings.memory_total_bytes, 16.0);
}

TEST(Text, LosesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\x1b[2J\tb\xf8\xe6\x97"), "a\uFFFD[2J b\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(printable("\xc2\x9b"), "\uFFFD");
  EXPECT_EQ(printable("naïve 日本"), "naïve 日本");
}

TEST(Text, IsCutByColumnsAndBetweenCharacters) {
  EXPECT_EQ(shortened("日本語です", 6), "日本…");
  EXPECT_EQ(shortened("exact", 5), "exact");
  EXPECT_EQ(shortened("none", 0), "");
}

}  // namespace
}  // namespace gpusol
