#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "platform/result.hpp"

// The one HTTP client. It uses no proxy and follows no redirect, so it reaches only the host named.
namespace gpusol {

struct Url {
  std::string host;
  int port = 0;
  std::string path;

  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const { return "http://" + authority() + path; }
  [[nodiscard]] bool is_loopback() const;
};

/// "http://host:port/path". What the text leaves out comes from `defaults`.
Result<Url> parse_url(std::string_view text, Url defaults);

struct HttpReply {
  int status;
  std::string body;

  [[nodiscard]] bool wants_key() const { return status == 401 || status == 403; }
};

/// One GET, with a bearer token unless that is empty. It gives up after `patience`, or past `most_bytes`.
Result<HttpReply> http_fetch(const Url& url, std::chrono::milliseconds patience, std::size_t most_bytes,
                             std::string_view token);

/// The body of a reply with status 200.
Result<std::string> http_get(const Url& url, std::chrono::milliseconds patience, std::size_t most_bytes);

}  // namespace gpusol
