#include "base/utf8.hpp"

#include <gtest/gtest.h>

namespace gpusol {
namespace {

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
