#include "os/net/http_client.hpp"

#include <httplib.h>

#include "base/strings.hpp"
#include "os/net/socket.hpp"
#include "os/signal_set.hpp"

namespace gpusol {
namespace {

/// Keeps SIGPIPE from this thread while it lives. OpenSSL writes without MSG_NOSIGNAL.
class PipeSignalShield {
 public:
  PipeSignalShield() { ::pthread_sigmask(SIG_BLOCK, &pipe_, &before_); }
  PipeSignalShield(const PipeSignalShield&) = delete;
  PipeSignalShield& operator=(const PipeSignalShield&) = delete;

  ~PipeSignalShield() {
    const timespec at_once{};
    ::sigtimedwait(&pipe_, nullptr, &at_once);
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_ = set_of({SIGPIPE}), before_{};
};

}  // namespace

std::string Url::authority() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Url::is_loopback() const {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && std::ranges::none_of(host, is_letter));
}

Result<Url> parse_url(std::string_view text, Url defaults, bool allows_tls) {
  httplib::detail::UrlComponents parts;
  const bool parsed =
      std::ranges::none_of(text, [](unsigned char c) { return c <= ' '; }) &&
      httplib::detail::parse_url(fmt::format("{}{}", text.contains("://") ? "" : "http://", text), parts);
  const bool uses_tls = allows_tls && parts.scheme == "https";
  const int port = parts.port.empty() ? defaults.port : to_integer(parts.port).value_or(0);
  if (!parsed || (parts.scheme != "http" && !uses_tls) || parts.host.contains('@') || port < 1 ||
      port > 65'535)
    return failure("give an address such as {}. {} not supported", defaults.text(),
                   allows_tls ? "A password in it is" : "HTTPS and passwords are");
  return Url{.host = parts.host.empty() ? std::move(defaults.host) : parts.host,
             .port = port,
             .path = (parts.path.size() > 1 ? parts.path : defaults.path) + parts.query,
             .uses_tls = uses_tls};
}

std::string query_value(const std::string& text) { return httplib::encode_query_component(text, true); }

Result<HttpReply> http_call(const HttpCall& call) {
  const Url& url = call.url;
  const PipeSignalShield shield;
  if (url.uses_tls) prepare_tls();
  auto client = url.uses_tls ? httplib::Client{"https://" + url.authority()}
                             : httplib::Client{call.socket.empty() ? url.host : call.socket, url.port};
  if (!client.is_valid()) return failure("it is no valid address");
  if (!call.socket.empty()) client.set_address_family(AF_UNIX);
  if (!call.ca_file.empty()) client.set_ca_cert_path(call.ca_file);
  if (!call.token.empty()) client.set_bearer_token_auth(call.token);
  if (const auto colon = call.login.find(':'); colon != std::string::npos)
    client.set_basic_auth(call.login.substr(0, colon), call.login.substr(colon + 1));
  client.set_path_encode(false);
  // A connection that is still being made cannot be stopped.
  client.set_connection_timeout(std::min(call.timeout, std::chrono::milliseconds{2000}));
  client.set_read_timeout(call.timeout);
  if (!call.receive) client.set_max_timeout(call.timeout);
  int socket = -1;
  client.set_socket_options([&](int made) { socket = made; });

  HttpReply reply{};
  bool is_trusted = true;
  bool has_enough = false;
  httplib::Request request;
  request.method = call.posts ? "POST" : "GET";
  request.path = url.path;
  request.headers.insert(call.headers.begin(), call.headers.end());
  request.start_time_ = std::chrono::steady_clock::now();
  request.response_handler = [&](const httplib::Response& response) {
    reply.status = response.status;
    const auto peer = call.trusts ? peer_of(socket) : std::nullopt;
    return is_trusted = !call.trusts || (peer && call.trusts(peer->user));
  };
  request.content_receiver = [&](const char* bytes, std::size_t size, std::size_t, std::size_t) {
    if (!call.receive || reply.status != 200) return reply.body.append(bytes, size).size() <= call.max_bytes;
    has_enough = !call.receive({bytes, size}) || call.stop.stop_requested();
    return !has_enough;
  };
  const std::stop_callback on_stop{call.stop, [&] {
                                     const PipeSignalShield own;
                                     client.stop();
                                   }};
  const auto result = client.send(request);
  if (!is_trusted) return failure("it belongs to another user, who could give any figures");
  if (reply.body.size() > call.max_bytes) return failure("the reply is over {} MiB", call.max_bytes >> 20U);
  if (!result && !has_enough) return failure("{}", lower_case(httplib::to_string(result.error())));
  return reply;
}

Result<std::string> http_get(const Url& url, std::chrono::milliseconds timeout, std::size_t max_bytes) {
  auto reply = http_call({.url = url, .timeout = timeout, .max_bytes = max_bytes});
  if (!reply) return error_of(reply);
  if (reply->status != 200) return failure("HTTP status {}", reply->status);
  return std::move(reply->body);
}

}  // namespace gpusol
