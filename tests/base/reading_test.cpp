#include <gtest/gtest.h>

#include <limits>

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

}  // namespace
}  // namespace gpusol
