#include "model/figures.hpp"

#include <gtest/gtest.h>

namespace gpusol {
namespace {

TEST(Figures, ASmallBoardsPowerIsNotRoundedAway) {
  EXPECT_EQ(with_unit(0.4, Unit::Watts), "0.4 W");
  EXPECT_EQ(with_unit(9.94, Unit::Watts), "9.9 W");
  EXPECT_EQ(with_unit(9.96, Unit::Watts), "10 W");
  EXPECT_EQ(with_unit(0.0, Unit::Watts), "0 W");
}

}  // namespace
}  // namespace gpusol
