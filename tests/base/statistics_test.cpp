#include "base/statistics.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace gpusol {
namespace {

TEST(Median, IsTheMiddleValueOrTheHigherOfTwo) {
  EXPECT_EQ(median(std::vector{7}), 7);
  EXPECT_EQ(median(std::vector{9, 1, 5}), 5);
  EXPECT_EQ(median(std::vector{9, 1, 5, 3}), 5);
}

TEST(Quantile, IsAValueThatOccurred) {
  const std::vector values{40, 10, 30, 20};
  EXPECT_EQ(quantile(values, 0), 10);
  EXPECT_EQ(quantile(values, 0.5), 20);
  EXPECT_EQ(quantile(values, 0.51), 30);
  EXPECT_EQ(quantile(values, 1), 40);
}

}  // namespace
}  // namespace gpusol
