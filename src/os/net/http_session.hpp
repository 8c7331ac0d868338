#pragma once

#include <functional>
#include <map>

#include "os/net/socket.hpp"

// HTTP and WebSocket on one accepted connection.
namespace gpusol {

struct HttpRequest {
  using Fields = std::map<std::string, std::string, std::less<>>;

  std::string method, path;
  Fields parameters;
  Fields headers;  ///< With names in lower case.
  std::optional<Peer> peer;

  [[nodiscard]] std::string parameter(const std::string& name, std::string_view fallback) const {
    return parameters.contains(name) ? parameters.at(name) : std::string{fallback};
  }
  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

/// Sends one message of a WebSocket, or a part of a body. Empty text only shows the client that the stream is
/// alive. False once the client has gone, or has been too slow.
using Send = std::function<bool(std::string_view)>;

struct HttpResponse {
  int status = 200;
  std::string_view type = "text/plain; charset=utf-8";
  std::string body;
  std::function<void(const Send&)> stream;  ///< In place of a body. The connection ends with it.
  HttpRequest::Fields headers;
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// Answers requests until the client leaves, is too slow, or sends a body or over 32 KiB of headers. A
/// WebSocket gets the first subprotocol that it offers.
void serve_connection(Connection& connection, const HttpHandler& handle);

}  // namespace gpusol
