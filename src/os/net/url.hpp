#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

// libcurl's URL functions are not used here. They refuse an address without a host, such as ":9400", and
// `serve` would have to load libcurl only to read its own address.
namespace gpusol {

struct Url {
  std::string host;
  int port = 0;
  std::string path;  ///< With the query.
  bool uses_tls = false;

  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string text() const { return (uses_tls ? "https://" : "http://") + authority() + path; }
  [[nodiscard]] bool is_loopback() const;
};

/// "http://host:port/path". What the text leaves out comes from `defaults`.
Result<Url> parse_url(std::string_view text, Url defaults, bool allows_tls = false);

/// To stand as a value in a URL's query.
std::string query_value(std::string_view text);

/// Turns each %XX into its byte, and in a part of a query each + into a space. A stray % stays.
std::string percent_decoded(std::string_view text, bool is_in_query);

}  // namespace gpusol
