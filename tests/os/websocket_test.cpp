#include "os/net/websocket.hpp"

#include <gmock/gmock.h>

namespace gpusol {
namespace {

using namespace std::string_literals;

TEST(WebSocket, AcceptsTheKeyOfRfc6455) {
  EXPECT_EQ(websocket_accept_key("dGhlIHNhbXBsZSBub25jZQ=="), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

TEST(WebSocket, WritesALengthInItsShortestForm) {
  const auto head = [](std::size_t size) {
    const std::string frame = websocket_text_frame(std::string(size, 'x'));
    return frame.substr(0, frame.size() - size);
  };
  EXPECT_EQ(head(125), "\x81\x7d");
  EXPECT_EQ(head(126), "\x81\x7e\x00\x7e"s);
  EXPECT_EQ(head(65'535), "\x81\x7e\xff\xff");
  EXPECT_EQ(head(65'536), "\x81\x7f\0\0\0\0\0\x01\0\0"s);
}

TEST(WebSocket, AnswersAPingOnceItIsWhole) {
  std::string received = "\x8a\x80....\x89\x85    hELL";  // A mask of spaces swaps the case.
  std::string replies;
  EXPECT_TRUE(answer_websocket_pings(received, replies));
  EXPECT_EQ(replies, "");
  received += 'O';
  EXPECT_TRUE(answer_websocket_pings(received, replies));
  EXPECT_EQ(replies, "\x8a\x05Hello");
  EXPECT_EQ(received, "");
}

TEST(WebSocket, EndsAtAMessageACloseOrAMalformedPing) {
  for (std::string received : {"\x81\x81", "\x88\x80", "\x89\x01", "\x89\xfe", "\x09\x80"}) {
    std::string replies;
    EXPECT_FALSE(answer_websocket_pings(received, replies)) << testing::PrintToString(received);
  }
}

}  // namespace
}  // namespace gpusol
