#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// The one HTTP client. It uses no proxy and follows no redirect, so it reaches only the host named.
namespace gpusol {

struct Url {
  std::string host;
  int port = 0;
  std::string path;
  bool uses_tls = false;

  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const { return (uses_tls ? "https://" : "http://") + authority() + path; }
  [[nodiscard]] bool is_loopback() const;
};

/// "http://host:port/path". What the text leaves out comes from `defaults`.
Result<Url> parse_url(std::string_view text, Url defaults, bool allows_tls = false);

/// To stand as a value in a URL's query.
std::string query_value(const std::string& text);

struct HttpReply {
  int status;
  std::string body;

  [[nodiscard]] bool wants_key() const { return status == 401 || status == 403; }
};

struct HttpCall {
  Url url;
  std::chrono::milliseconds timeout;
  std::size_t max_bytes = 1U << 20U;  ///< Of a body that is kept.
  std::string token;                  ///< A bearer token, unless it is empty.
  std::string ca_file;                ///< Trusted in place of the system's authorities.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string login;  ///< "USER:PASSWORD", for basic authentication.
  bool posts = false;

  std::string socket;                 ///< A Unix socket, in place of the URL's host.
  std::function<bool(uid_t)> trusts;  ///< Whether that socket's user may answer.

  /// Takes the body of a reply with status 200 as it comes, until it returns false. `timeout` is then for
  /// each part.
  std::function<bool(std::string_view)> receive;
  std::stop_token stop;
};

Result<HttpReply> http_call(const HttpCall& call);

/// Why a call failed.
inline bool found_no_listener(std::string_view error) {
  return error.contains("could not establish connection");
}
inline bool met_unknown_certificate(const Result<HttpReply>& reply) {
  return !reply && reply.error().contains("verif");
}

/// The body of a reply with status 200.
Result<std::string> http_get(const Url& url, std::chrono::milliseconds timeout, std::size_t max_bytes);

}  // namespace gpusol
