#include "model/throttle.hpp"
#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

Reading throttled_by(std::string_view reason) { return throttle_from_mask(throttle_bit(reason)); }

TEST(Throttled, WarnsWhenHeatCostsATenthOfTheClock) {
  const Reading heat = throttled_by("software-thermal");
  const Finding found = finding_of(judge_steady({.throttle = heat, .clock_mhz = 1800}), "throttled");
  EXPECT_EQ(found.severity, Severity::Warning);
  EXPECT_EQ(found.cause, "heat");
  EXPECT_NEAR(figure_of(found.evidence, "clock_loss_pct"), 100.0 * (2000 - 1800) / 2000, 1e-3);
  EXPECT_THAT(judge_steady({.throttle = heat, .clock_mhz = 1850}), does_not_find("throttled"));
}

TEST(Throttled, WarnsOfAPowerLimitThatWasLowered) {
  const Activity capped{
      .throttle = throttled_by("power-cap"), .clock_mhz = 1200, .power_w = 398, .power_limit_w = 400};
  const Finding found = finding_of(judge_steady(capped), "throttled");
  EXPECT_EQ(found.severity, Severity::Warning);
  EXPECT_EQ(found.cause, "power");
}

TEST(Throttled, OnlyNotesTheDefaultPowerLimit) {
  const Activity capped{.throttle = throttled_by("power-cap"), .clock_mhz = 1200, .power_w = 690};
  EXPECT_EQ(finding_of(judge_steady(capped), "throttled").severity, Severity::Info);
}

TEST(Throttled, DoesNotHoldFarBelowThePowerLimitOrWithoutAReason) {
  EXPECT_THAT(judge_steady({.throttle = throttled_by("power-cap"), .clock_mhz = 1200, .power_w = 350}),
              does_not_find("throttled"));
  EXPECT_THAT(judge_steady({.throttle = 0, .clock_mhz = 1200}), does_not_find("throttled"));
}

}  // namespace
}  // namespace gpusol::made_up
