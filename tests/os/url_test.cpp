#include "os/net/url.hpp"

#include <gmock/gmock.h>

namespace gpusol {
namespace {

std::string completed_url(std::string_view text, bool allows_tls = true) {
  const auto url = parse_url(text, {"localhost", 9400, "/metrics"}, allows_tls);
  return url ? url->text() : url.error();
}

TEST(Url, TakesWhatIsLeftOutFromTheDefaults) {
  EXPECT_EQ(completed_url("node1"), "http://node1:9400/metrics");
  EXPECT_EQ(completed_url(":81"), "http://localhost:81/metrics");
  EXPECT_EQ(completed_url("http://node1/"), "http://node1:9400/metrics");
  EXPECT_EQ(completed_url("node1?a=b"), "http://node1:9400/metrics?a=b");
  EXPECT_EQ(completed_url("https://[::1]:8079/a/b?c=d#e"), "https://[::1]:8079/a/b?c=d");
}

TEST(Url, RefusesWhatIsNoPlainHttpAddress) {
  for (const char* text :
       {"ftp://node1", "file:///a", "me@node1", "me:secret@node1", "node1:0", "node1:65536", "node1:x",
        "node 1", "node1/\r\nA:b", "[::1", "[]", "[::1]x", "[node1]", "::1"})
    EXPECT_THAT(completed_url(text), testing::StartsWith("give an address such as")) << text;
  EXPECT_THAT(completed_url("https://node1", false), testing::HasSubstr("HTTPS and passwords are not"));
}

TEST(Url, EncodesAndDecodesAQuery) {
  EXPECT_EQ(query_value("up{a=\"b&c\"} + \xc3\xa9"), "up%7Ba%3D%22b%26c%22%7D+%2B+%C3%A9");
  EXPECT_EQ(percent_decoded("a+%2b%C3%A9", true), "a +\xc3\xa9");
  EXPECT_EQ(percent_decoded("a+%zz%-1%4", false), "a+%zz%-1%4");
}

}  // namespace
}  // namespace gpusol
