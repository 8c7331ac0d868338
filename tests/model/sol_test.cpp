#include "model/sol.hpp"

#include <gtest/gtest.h>

#include "support/printing.hpp"

namespace gpusol {
namespace {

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

}  // namespace
}  // namespace gpusol
