#include "os/net/http_client.hpp"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "os/net/http_session.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using testing::Optional;
using ErrorKind = HttpError::Kind;

HttpCall call_to_port(int port) { return {.url = {"127.0.0.1", port, "/a%20b?c=d+e"}, .timeout = 20s}; }

std::optional<ErrorKind> kind_of(const HttpResult& reply) {
  return reply ? std::nullopt : std::optional{reply.error().kind};
}

std::string status_and_body(const HttpResult& reply) {
  return reply ? fmt::format("{} {}", reply->status, reply->body) : reply.error().message;
}

/// Serves one connection on a loopback port.
class OneClientServer {
 public:
  explicit OneClientServer(HttpHandler handle)
      : thread_{[this, handler = std::move(handle)] {
          if (!wait_for_input(listening_.fd.get(), steady_now() + 20s)) return;
          const Fd socket{::accept4(listening_.fd.get(), nullptr, nullptr, SOCK_NONBLOCK)};
          Connection connection{socket.get(), nullptr};
          serve_connection(connection, handler);
        }} {}

  [[nodiscard]] HttpCall call() const { return call_to_port(listening_.port); }

 private:
  ListeningSocket listening_ = listen_on_port("127.0.0.1", 0, false).value();
  std::jthread thread_;
};

/// A loopback port that refuses connections, and that nobody else can take.
struct ClosedPort {
  ClosedPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    port = ntohs(address.sin_port);
  }

  Fd socket{::socket(AF_INET, SOCK_STREAM, 0)};
  int port = 0;
};

TEST(HttpClient, SendsThePathTheMethodAndTheCredentials) {
  const OneClientServer server{[](const HttpRequest& request) {
    return HttpResponse{.body = fmt::format("{}|{}|{}|{}|{}", request.method, request.path,
                                            request.parameter("c", ""), request.header("authorization"),
                                            request.header("x-org"))};
  }};
  HttpCall call = server.call();
  call.posts = true;
  call.token = "s3cret";
  call.headers = {{"X-Org", "ml"}};
  EXPECT_EQ(status_and_body(http_call(call)), "200 POST|/a b|d e|Bearer s3cret|ml");
}

TEST(HttpClient, FindsNoListenerOnAClosedPort) {
  const ClosedPort closed;
  const auto reply = http_call(call_to_port(closed.port));
  EXPECT_THAT(kind_of(reply), Optional(ErrorKind::NoListener));
  EXPECT_EQ(status_and_body(reply), "connection refused");
}

TEST(HttpClient, UsesNoProxyAndFollowsNoRedirect) {
  const ClosedPort closed;
  const std::string elsewhere = fmt::format("http://127.0.0.1:{}/", closed.port);
  ::setenv("http_proxy", elsewhere.c_str(), 1);
  ::setenv("no_proxy", "nothing", 1);
  {
    const OneClientServer server{[&](const HttpRequest&) {
      return HttpResponse{.status = 302, .body = "moved", .headers = {{"Location", elsewhere}}};
    }};
    EXPECT_EQ(status_and_body(http_call(server.call())), "302 moved");
  }
  ::unsetenv("http_proxy");
  ::unsetenv("no_proxy");
}

TEST(HttpClient, RefusesAReplyOverItsLimit) {
  const OneClientServer server{
      [](const HttpRequest&) { return HttpResponse{.body = std::string((1U << 20U) + 1, 'x')}; }};
  EXPECT_THAT(kind_of(http_call(server.call())), Optional(ErrorKind::TooLarge));
}

TEST(HttpClient, GivesUpOnASilentServerAtItsTimeoutOrAtAStop) {
  const auto silent = listen_on_port("127.0.0.1", 0, false).value();
  HttpCall call = call_to_port(silent.port);
  std::stop_source stop;
  call.stop = stop.get_token();
  const std::jthread stopper{[&] {
    wait_for_input(silent.fd.get(), steady_now() + 20s);
    stop.request_stop();
  }};
  const Deadline started = steady_now();
  EXPECT_THAT(kind_of(http_call(call)), Optional(ErrorKind::Stopped));
  EXPECT_LT(steady_now() - started, call.timeout / 2);
  call.stop = {};
  call.timeout = 30ms;
  EXPECT_THAT(kind_of(http_call(call)), Optional(ErrorKind::TimedOut));
}

TEST(HttpClient, GivesEachPartOfAStreamTheWholeTimeout) {
  constexpr auto timeout = 500ms;
  std::atomic<bool> has_first = false;
  const OneClientServer server{[&](const HttpRequest&) {
    return HttpResponse{.stream = [&](const Send& send) {
      send("a");
      for (const Deadline end = steady_now() + 20s; !has_first && steady_now() < end;)
        std::this_thread::sleep_for(1ms);
      std::this_thread::sleep_for(20ms);
      send("b");
    }};
  }};
  HttpCall call = server.call();
  call.timeout = timeout;
  std::string parts;
  call.receive = [&](std::string_view part) {
    if (!has_first) std::this_thread::sleep_for(timeout);
    has_first = true;
    parts += part;
    return true;
  };
  EXPECT_EQ(status_and_body(http_call(call)), "200 ");
  EXPECT_EQ(parts, "ab");
}

TEST(HttpClient, SendsNothingToTheSocketOfAnUntrustedUser) {
  const std::string path = fmt::format("{}gpusol-{}.sock", testing::TempDir(), ::getpid());
  const auto listening = listen_on_path(path).value();
  HttpCall call = call_to_port(80);
  call.socket = path;
  call.trusts = [](uid_t user) { return user != ::geteuid(); };
  EXPECT_THAT(kind_of(http_call(call)), Optional(ErrorKind::UntrustedUser));
  const Fd accepted{::accept(listening.fd.get(), nullptr, nullptr)};
  char byte = 0;
  EXPECT_EQ(::recv(accepted.get(), &byte, 1, 0), 0);
  ::unlink(path.c_str());
}

}  // namespace
}  // namespace gpusol
