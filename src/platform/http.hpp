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

  [[nodiscard]] std::string text() const;
};

/// "http://host:port/path". What the text leaves out comes from `defaults`.
Result<Url> parse_url(std::string_view text, Url defaults);

/// The body of a reply with status 200. It gives up after `patience`, or past `most_bytes`.
Result<std::string> http_get(const Url& url, std::chrono::milliseconds patience, std::size_t most_bytes);

}  // namespace gpusol
