#include "os/net/http_session.hpp"

#include <httplib.h>

#include "base/strings.hpp"

// httplib speaks the protocol. Its own loop is not used, since that lets a client who sends a byte now and
// then keep a thread for good.
namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_request_bytes = 32U << 10U;
constexpr auto first_request_timeout = 5s, idle_timeout = 75s, request_timeout = 5s, write_timeout = 20s;

class Stream final : public httplib::Stream {
 public:
  explicit Stream(Connection& connection) : connection_{&connection} {}

  /// Whether something has begun to arrive. All of it must then come in time, and within the size.
  bool await(Deadline deadline) {
    if (unread_.empty() && !fill(deadline)) return false;
    deadline_ = steady_now() + request_timeout;
    budget_ = max_request_bytes;
    return true;
  }

  ssize_t read(char* bytes, std::size_t size) override {
    if (unread_.empty() && !fill(deadline_)) has_ended_ = true;
    has_ended_ = has_ended_ || budget_ == 0;
    if (has_ended_) return -1;
    size = unread_.copy(bytes, std::min(size, budget_));
    unread_.remove_prefix(size);
    budget_ -= size;
    return static_cast<ssize_t>(size);
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    if (connection_->write({bytes, size}, steady_now() + write_timeout)) return static_cast<ssize_t>(size);
    has_ended_ = true;
    return -1;
  }

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool is_readable() const override { return !unread_.empty(); }
  [[nodiscard]] bool wait_readable() const override { return true; }
  [[nodiscard]] bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] int socket() const override { return connection_->fd(); }
  [[nodiscard]] time_t duration() const override { return 0; }

 private:
  bool fill(Deadline deadline) {
    const auto size = connection_->read(buffer_, deadline);
    has_ended_ = has_ended_ || size == 0U;
    unread_ = {buffer_.data(), size.value_or(0)};
    return !unread_.empty();
  }

  Connection* connection_;
  std::array<char, 4096> buffer_{};
  std::string_view unread_;
  Deadline deadline_;
  std::size_t budget_ = 0;
  bool has_ended_ = false;
};

class Session final : public httplib::Server {
 public:
  Session(Connection& connection, const HttpHandler& handle)
      : stream_{connection}, handle_{&handle}, peer_{peer_of(connection.fd())} {
    svr_sock_ = connection.fd();  // Without one, httplib takes itself to be shutting down.
    set_payload_max_length(0);
    set_keep_alive_timeout(idle_timeout);
    set_websocket_ping_interval(0);
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      return route(request, response);
    });
  }

  void run() {
    const auto simplify = [](httplib::Request& request) { request.ranges.clear(); };
    for (auto timeout = first_request_timeout;
         !is_last_ && !stream_.has_ended() && stream_.await(steady_now() + timeout); timeout = idle_timeout) {
      bool is_closed = false;
      is_last_ = true;  // Unless it is well formed, and so reaches `route`.
      if (!process_request(stream_, "", 0, "", 0, false, is_closed, simplify) || is_closed) return;
    }
  }

 private:
  HttpResponse answer(const httplib::Request& request) {
    if (request.get_header_value_u64("Content-Length") > 0 || request.has_header("Transfer-Encoding"))
      return {.status = 413, .body = "No request takes a body.\n"};
    HttpRequest own{.method = request.method,
                    .path = request.path,
                    .parameters{request.params.begin(), request.params.end()},
                    .peer = peer_};
    for (const auto& [name, value] : request.headers) {
      std::string& all = own.headers[lower_case(name)];
      all += (all.empty() ? "" : ", ") + value;
    }
    HttpResponse response = (*handle_)(own);
    is_last_ = response.stream != nullptr;
    return response;
  }

  HandlerResponse route(const httplib::Request& request, httplib::Response& response) {
    HttpResponse own = answer(request);
    const bool wants_websocket = httplib::detail::is_websocket_upgrade(request);
    // httplib refuses an upgrade without saying how long the body is, so only hanging up ends it.
    is_last_ = is_last_ || wants_websocket;
    if (own.stream && wants_websocket) {
      WebSocket(
          ".*",
          [this, stream = own.stream](const httplib::Request&, httplib::ws::WebSocket&) {
            run_websocket(stream);
          },
          [](const std::vector<std::string>& offered) { return offered.empty() ? "" : offered.front(); });
      return HandlerResponse::Unhandled;
    }
    response.status = own.status;
    response.headers.insert(own.headers.begin(), own.headers.end());
    if (!own.stream) {
      response.set_content(std::move(own.body), std::string{own.type});
      return HandlerResponse::Handled;
    }
    response.set_chunked_content_provider(
        std::string{own.type}, [stream = own.stream](std::size_t, httplib::DataSink& sink) {
          stream([&](std::string_view text) {
            return text.empty() ? sink.write("\n", 1) : sink.write(text.data(), text.size());
          });
          sink.done();
          return true;
        });
    return HandlerResponse::Handled;
  }

  // Only the agent speaks. Of what the client sends, pings are answered, and any message ends the stream.
  void run_websocket(const std::function<void(const Send&)>& stream) {
    using httplib::ws::Opcode;
    const auto write = [this](Opcode kind, std::string_view text) {
      return httplib::detail::write_websocket_frame(stream_, kind, text.data(), text.size(), true, false);
    };
    stream([&](std::string_view text) {
      for (int count = 0; count < 16 && stream_.await(steady_now()); ++count) {
        Opcode kind{};
        std::string payload;
        bool is_whole = false;
        if (!httplib::ws::impl::read_websocket_frame(stream_, kind, payload, is_whole, true, 125))
          return false;
        if (kind != Opcode::Pong && (kind != Opcode::Ping || !write(Opcode::Pong, payload))) return false;
      }
      return !stream_.has_ended() && (text.empty() || write(Opcode::Text, trim(text)));
    });
    if (!stream_.has_ended()) write(Opcode::Close, "\x03\xe9");  // 1001: going away.
  }

  gpusol::Stream stream_;
  const HttpHandler* handle_;
  std::optional<Peer> peer_;
  bool is_last_ = false;
};

}  // namespace

void serve_connection(Connection& connection, const HttpHandler& handle) {
  Session{connection, handle}.run();
}

}  // namespace gpusol
