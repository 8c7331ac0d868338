#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "os/net/http_session.hpp"

namespace gpusol {

/// Serves one listening socket, with a thread for each connection, until a stop is asked for. When it is
/// full, a newcomer takes the place of the connection that has gone longest without a request. Streams keep
/// theirs, and have a lower limit of their own.
class HttpServer {
 public:
  static constexpr std::size_t max_connections = 192, max_streams = 128;

  /// `identity` is null without TLS. `handle` is called from many threads at once.
  HttpServer(Fd listening, TlsIdentity identity, HttpHandler handle);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

 private:
  struct Client {
    Fd socket;
    Deadline asked_at = steady_now();
    bool streams = false, is_dropped = false;
  };

  void accept_clients();
  bool make_room();
  void serve(std::list<Client>::iterator client);
  HttpResponse answer(Client& client, const HttpRequest& request);

  Fd listening_;
  TlsIdentity identity_;
  HttpHandler handle_;
  std::mutex mutex_;
  std::condition_variable client_left_;
  std::list<Client> clients_;
  std::jthread acceptor_;
};

}  // namespace gpusol
