#include "agent/access.hpp"

#include <gmock/gmock.h>

namespace gpusol {
namespace {

using testing::HasSubstr;

TEST(Access, ReadsOnlyWithTheWholeToken) {
  const AccessSettings settings{.token = "secret"};
  const Access access{settings, false};
  EXPECT_TRUE(access.may_read({.headers = {{"authorization", "Bearer secret"}}}));
  for (const auto* header : {"", "Bearer", "Bearer secre", "Bearer secretsecret", "Basic secret"})
    EXPECT_FALSE(access.may_read({.headers = {{"authorization", header}}})) << header;
}

TEST(Access, RefusesAPageElsewhereAndANameThatIsNotItsOwn) {
  const AccessSettings settings{.host_names = {"gpus.example"}};
  const Access access{settings, true};
  const auto refusal = [&](const char* host, const char* origin) {
    return access.foreign_origin({.headers = {{"host", host}, {"origin", origin}}});
  };
  EXPECT_EQ(refusal("127.0.0.1:8079", "http://127.0.0.1:8079"), "");
  EXPECT_EQ(refusal("gpus.example", ""), "");
  EXPECT_THAT(refusal("other.example", ""), HasSubstr("does not answer to that host name"));
  EXPECT_THAT(refusal("127.0.0.1:8079", "http://other.example"),
              HasSubstr("A web page from another address"));
}

TEST(Access, LetsOnlyLocalMembersOfThePauseGroupAndRootPause) {
  const AccessSettings settings{.pause_group = 77};
  const Access access{settings, true};
  constexpr uid_t stranger = 54'321;
  EXPECT_TRUE(access.may_pause({.peer = Peer{.user = 0}}));
  EXPECT_TRUE(access.may_pause({.peer = Peer{.user = stranger, .groups = {5, 77}}}));
  EXPECT_FALSE(access.may_pause({.peer = Peer{.user = stranger, .groups = {5}}}));
  EXPECT_FALSE(access.may_pause({}));
}

}  // namespace
}  // namespace gpusol
