#include "base/time_parser.hpp"

#include <gmock/gmock.h>

namespace gpusol {
namespace {

std::string in_utc(std::string_view text) {
  return from_rfc3339(text).transform(to_rfc3339).value_or("none");
}

TEST(TimeParser, ReadsATimeWithItsOffset) {
  EXPECT_EQ(in_utc("2026-01-05T10:00:01.250Z"), "2026-01-05T10:00:01.250Z");
  EXPECT_EQ(in_utc("2026-01-05T10:00:59Z"), "2026-01-05T10:00:59.000Z");
  EXPECT_EQ(in_utc("2026-01-05 10:00:01,5+01:30"), "2026-01-05T08:30:01.500Z");
  EXPECT_EQ(in_utc("2026-01-05T23:00:01-0200"), "2026-01-06T01:00:01.000Z");
}

TEST(TimeParser, GivesNoInstantWithoutADateAndAnOffset) {
  for (const auto* text : {"2026-01-05T10:00:01", "10:00:01Z", "2026-02-30T10:00:01Z", "2026-01-05T24:00:01Z",
                           "1969-01-05T10:00:01Z", "2026-01-05", "soon", "1:", ""})
    EXPECT_EQ(in_utc(text), "none") << text;
}

TEST(TimeParser, RefusesADateWithTwoReadingsUntilAnotherHasShownTheOrder) {
  using namespace std::chrono;
  TimeParser parser{DateOrder::Unknown};
  EXPECT_THAT(parser.parse_date("01/02/2026").error_or("no error"), testing::HasSubstr("--date-order"));
  EXPECT_EQ(parser.parse_date("13/02/2026").value(), local_days{2026y / 2 / 13});
  EXPECT_EQ(parser.parse_date("01/02/2026").value(), local_days{2026y / 2 / 1});
}

}  // namespace
}  // namespace gpusol
