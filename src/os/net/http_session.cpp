#include "os/net/http_session.hpp"

#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "base/strings.hpp"
#include "os/net/url.hpp"
#include "os/net/websocket.hpp"

// Boost.Beast parses the requests. It does no I/O here, so every read and write has our own deadline, and it
// adds no library to load. The servers of httplib, libmicrohttpd and libwebsockets own the sockets, and the
// last two bring GnuTLS or libuv. Beast's own WebSocket can answer a ping only while it waits for a message,
// or under Asio's event loop, which is slow to compile.
namespace gpusol {
namespace {

using namespace std::chrono_literals;
namespace http = boost::beast::http;

constexpr std::uint32_t max_request_bytes = 32U << 10U, max_target_bytes = 8U << 10U;
constexpr auto first_request_timeout = 5s, idle_timeout = 75s, request_timeout = 5s, write_timeout = 20s;

using RequestParser = http::request_parser<http::empty_body>;
using ParsedRequest = RequestParser::value_type;

HttpRequest request_of(const ParsedRequest& parsed, const std::optional<Peer>& peer) {
  std::string_view target = parsed.target();
  target = target.substr(0, target.find('#'));
  HttpRequest request{.method = parsed.method_string(),
                      .path = percent_decoded(take_until(target, '?'), false),
                      .peer = peer};
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    if (const auto name = take_until(value, '='); !name.empty())
      request.parameters.emplace(percent_decoded(name, true), percent_decoded(value, true));
  }
  for (const auto& field : parsed) {
    std::string& all = request.headers[lower_case(field.name_string())];
    all.append(all.empty() ? "" : ", ").append(std::string_view{field.value()});
  }
  return request;
}

bool wants_websocket(const ParsedRequest& request) {
  return boost::beast::websocket::is_upgrade(request) &&
         request[http::field::sec_websocket_version] == "13" &&
         request[http::field::sec_websocket_key].size() == 24;
}

/// The status line and the headers. `framing` holds those that say where the body and the connection end.
std::string head_of(const HttpResponse& response, std::string_view framing) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}", response.status,
      std::string_view{http::obsolete_reason(http::int_to_status(response.status))}, response.type, framing);
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

class HttpSession {
 public:
  HttpSession(Connection& connection, const HttpHandler& handle)
      : connection_{&connection}, handle_{&handle}, peer_{peer_of(connection.fd())} {}

  void run() {
    for (auto timeout = first_request_timeout; !unread_.empty() || read(steady_now() + timeout);
         timeout = idle_timeout) {
      RequestParser parser;
      if (const auto refusal = read_request(parser)) {
        send_whole(*refusal, true, false);
        return;
      }
      if (!answer(parser.get())) return;
    }
  }

 private:
  /// Whether anything came.
  bool read(Deadline deadline) {
    std::array<char, 4096> buffer{};
    const auto size = connection_->read(buffer, deadline);
    has_ended_ = has_ended_ || size == 0U;
    unread_.append(buffer.data(), size.value_or(0));
    return size > 0U;
  }

  bool write(std::string_view bytes) {
    has_ended_ = has_ended_ || !connection_->write(bytes, steady_now() + write_timeout);
    return !has_ended_;
  }

  /// Reads the rest of a request that has begun to arrive. Returns the refusal, if it earns one.
  std::optional<HttpResponse> read_request(RequestParser& parser) {
    parser.header_limit(max_request_bytes);
    parser.body_limit(boost::none);
    for (const Deadline deadline = steady_now() + request_timeout;;) {
      boost::beast::error_code error;
      unread_.erase(0, parser.put(boost::asio::const_buffer{unread_.data(), unread_.size()}, error));
      if (error == http::error::header_limit) {
        return HttpResponse{.status = 431,
                            .body = fmt::format("A request may have {} KiB.\n", max_request_bytes >> 10U)};
      }
      if (error && error != http::error::need_more)
        return HttpResponse{.status = 400, .body = "The request is not well-formed HTTP.\n"};
      if (parser.is_header_done()) break;
      if (!read(deadline)) return HttpResponse{.status = 408, .body = "The request came too slowly.\n"};
    }
    if (parser.get().target().size() > max_target_bytes) {
      return HttpResponse{
          .status = 414,
          .body = fmt::format("A path and its query may have {} KiB.\n", max_target_bytes >> 10U)};
    }
    if (parser.is_done() && !parser.get().contains(http::field::transfer_encoding)) return std::nullopt;
    return HttpResponse{.status = 413, .body = "No request takes a body.\n"};
  }

  [[nodiscard]] HttpResponse response_to(const ParsedRequest& request) const {
    try {
      return (*handle_)(request_of(request, peer_));
    } catch (const std::exception&) {
      // One request that runs out of memory or threads must not end the agent.
      return {.status = 500, .body = "The request could not be answered.\n"};
    }
  }

  /// Whether the connection can take another request.
  bool answer(const ParsedRequest& request) {
    const HttpResponse response = response_to(request);
    const bool wants_body = request.method() != http::verb::head;
    const bool is_http_1_1 = request.version() >= 11;
    if (!response.stream) return send_whole(response, wants_body, is_http_1_1 && request.keep_alive());
    if (wants_websocket(request)) {
      send_messages(response, request);
    } else {
      send_parts(response, wants_body, is_http_1_1);
    }
    return false;
  }

  bool send_whole(const HttpResponse& response, bool wants_body, bool stays_open) {
    const std::string framing = fmt::format(
        "Content-Length: {}\r\n{}\r\n", response.body.size(),
        stays_open ? fmt::format("Keep-Alive: timeout={}", idle_timeout.count()) : "Connection: close");
    return write(head_of(response, framing)) && (!wants_body || write(response.body)) && stays_open;
  }

  // HTTP/1.0 has no chunks. Its body ends with the connection.
  void send_parts(const HttpResponse& response, bool wants_body, bool uses_chunks) {
    const auto* framing =
        uses_chunks ? "Transfer-Encoding: chunked\r\nConnection: close\r\n" : "Connection: close\r\n";
    if (!write(head_of(response, framing)) || !wants_body) return;
    response.stream([&](std::string_view text) {
      if (text.empty()) text = "\n";
      return uses_chunks ? write(fmt::format("{:x}\r\n{}\r\n", text.size(), text)) : write(text);
    });
    if (uses_chunks) write("0\r\n\r\n");
  }

  void send_messages(const HttpResponse& response, const ParsedRequest& request) {
    std::string head = fmt::format(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Accept: {}\r\n",
        websocket_accept_key(request[http::field::sec_websocket_key]));
    if (const http::token_list offered{request[http::field::sec_websocket_protocol]};
        offered.begin() != offered.end())
      head += fmt::format("Sec-WebSocket-Protocol: {}\r\n", std::string_view{*offered.begin()});
    if (!write(head + "\r\n")) return;
    response.stream([this](std::string_view text) {
      read(steady_now());
      std::string pongs;
      return answer_websocket_pings(unread_, pongs) && write(pongs) &&
             (text.empty() || write(websocket_text_frame(trim(text))));
    });
    write(websocket_close_frame());
  }

  Connection* connection_;
  const HttpHandler* handle_;
  std::optional<Peer> peer_;
  std::string unread_;
  bool has_ended_ = false;
};

}  // namespace

void serve_connection(Connection& connection, const HttpHandler& handle) {
  HttpSession{connection, handle}.run();
}

}  // namespace gpusol
