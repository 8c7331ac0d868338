#include "os/net/http_server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// The kernel would else hold megabytes for each client that does not read.
constexpr int send_buffer_bytes = 128 << 10;

}  // namespace

HttpServer::HttpServer(Fd listening, TlsIdentity identity, HttpHandler handle)
    : listening_{std::move(listening)},
      identity_{std::move(identity)},
      handle_{std::move(handle)},
      acceptor_{[this] { accept_clients(); }} {}

HttpServer::~HttpServer() {
  request_stop();
  acceptor_.join();
  std::unique_lock lock{mutex_};
  for (const Client& client : clients_) ::shutdown(client.socket.get(), SHUT_RDWR);
  client_left_.wait(lock, [this] { return clients_.empty(); });
}

// A dropped client's thread may still be at work, so those have a limit too.
bool HttpServer::make_room() {
  if (std::cmp_less(std::ranges::count(clients_, false, &Client::is_dropped), max_connections)) return true;
  Client& oldest = *std::ranges::min_element(clients_, {}, [](const Client& client) {
    return std::pair{client.streams || client.is_dropped, client.asked_at};
  });
  if (clients_.size() >= max_connections + 64) return false;
  ::shutdown(oldest.socket.get(), SHUT_RDWR);
  return oldest.is_dropped = true;
}

void HttpServer::accept_clients() {
  while (wait_for_input(listening_.get(), Deadline::max())) {
    Fd socket{::accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (!socket) {
      sleep_until(steady_now() + 10ms);  // It may be out of descriptors.
      continue;
    }
    const int on = 1;
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes, sizeof send_buffer_bytes);
    std::unique_lock lock{mutex_};
    if (!client_left_.wait_for(lock, 1s, [this] { return make_room(); })) continue;
    const auto client = clients_.emplace(clients_.end(), std::move(socket));
    try {
      std::thread{[this, client] { serve(client); }}.detach();
    } catch (const std::system_error&) {
      clients_.erase(client);
    }
  }
}

HttpResponse HttpServer::answer(Client& client, const HttpRequest& request) {
  {
    const std::scoped_lock lock{mutex_};
    client.asked_at = steady_now();
  }
  HttpResponse response = handle_(request);
  if (!response.stream) return response;
  const std::scoped_lock lock{mutex_};
  client.streams = std::cmp_less(std::ranges::count(clients_, true, &Client::streams), max_streams);
  if (client.streams) return response;
  return {.status = 503,
          .body = fmt::format("There are {} live viewers already. Try again later.\n", max_streams)};
}

void HttpServer::serve(std::list<Client>::iterator client) {
  {
    Connection connection{client->socket.get(), identity_};
    serve_connection(connection, [&](const HttpRequest& request) { return answer(*client, request); });
  }
  const std::scoped_lock lock{mutex_};
  clients_.erase(client);
  client_left_.notify_all();
}

}  // namespace gpusol
