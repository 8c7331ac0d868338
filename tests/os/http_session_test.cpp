#include "os/net/http_session.hpp"

#include <gmock/gmock.h>
#include <sys/socket.h>

namespace gpusol {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// All that the server sends to a client that sends these bytes and no more.
std::string served(std::string_view requests) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  const Fd client{ends[0]};
  const Fd server{ends[1]};
  EXPECT_TRUE(write_all(client.get(), requests));
  ::shutdown(client.get(), SHUT_WR);
  Connection connection{server.get(), nullptr};
  serve_connection(connection, [](const HttpRequest& request) -> HttpResponse {
    if (request.path == "/throw") throw std::bad_alloc{};
    if (request.path != "/stream") return {.body = fmt::format("<{}>", request.path)};
    return {.stream = [](const Send& send) { send("0123456789") && send(""); }};
  });
  std::string replies(4096, '\0');
  replies.resize(std::max<ssize_t>(0, ::recv(client.get(), replies.data(), replies.size(), 0)));
  return replies;
}

TEST(HttpSession, AnswersRequestsInTurnUntilOneAsksToClose) {
  EXPECT_THAT(
      served("GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\nConnection: close\r\n\r\nGET /c HTTP/1.1\r\n\r\n"),
      AllOf(HasSubstr("\r\n\r\n</a>HTTP/1.1 200 OK\r\n"), EndsWith("\r\n\r\n</b>")));
}

TEST(HttpSession, SendsNoBodyForHead) {
  EXPECT_THAT(served("HEAD /a HTTP/1.1\r\n\r\n"),
              AllOf(HasSubstr("Content-Length: 4\r\n"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(served("HEAD /stream HTTP/1.1\r\n\r\n"), EndsWith("Connection: close\r\n\r\n"));
}

TEST(HttpSession, StreamsInChunksOnlyToHttp11) {
  EXPECT_THAT(served("GET /stream HTTP/1.1\r\n\r\n"),
              EndsWith("\r\n\r\na\r\n0123456789\r\n1\r\n\n\r\n0\r\n\r\n"));
  EXPECT_THAT(served("GET /stream HTTP/1.0\r\n\r\n"), EndsWith("\r\n\r\n0123456789\n"));
}

TEST(HttpSession, RefusesABodyAndDoesNotTakeItForARequest) {
  for (const std::string header :
       {"Content-Length: 19", "Transfer-Encoding: chunked", "Transfer-Encoding: gzip"}) {
    EXPECT_THAT(served("GET /a HTTP/1.1\r\n" + header + "\r\n\r\nGET /b HTTP/1.1\r\n\r\n"),
                AllOf(StartsWith("HTTP/1.1 413"), EndsWith("No request takes a body.\n")));
  }
}

TEST(HttpSession, TakesUpTo32KiBOfHeadersAnd8KiBOfPath) {
  const auto with_headers = [](int count) {
    std::string request = "GET /a HTTP/1.1\r\n";
    while (count-- > 0) request += "X: " + std::string(995, 'x') + "\r\n";
    return request + "\r\n";
  };
  EXPECT_THAT(served(with_headers(32)), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(served(with_headers(33)), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(served("GET /" + std::string(8192, 'a') + " HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 414"));
  EXPECT_THAT(served("GET /" + std::string(33'000, 'a')), StartsWith("HTTP/1.1 431"));
}

TEST(HttpSession, AnswersNoiseAndAFailedHandlerWithAnError) {
  EXPECT_THAT(served("\x16\x03\x01\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(served("GET /throw HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 500"));
}

}  // namespace
}  // namespace gpusol
