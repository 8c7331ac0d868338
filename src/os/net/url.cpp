#include "os/net/url.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

/// Removes the host from "HOST:PORT" or "[IPV6]:PORT", and leaves the port.
std::optional<std::string_view> take_host(std::string_view& authority) {
  if (!take_prefix(authority, "[")) return take_until(authority, ':');
  const auto host = take_while(authority, [](char c) {
    return c == ':' || is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f');
  });
  if (host.empty() || !take_prefix(authority, "]") || !(authority.empty() || take_prefix(authority, ":")))
    return std::nullopt;
  return host;
}

}  // namespace

std::string Url::authority() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Url::is_loopback() const {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && std::ranges::none_of(host, is_letter));
}

Result<Url> parse_url(std::string_view text, Url defaults, bool allows_tls) {
  const bool is_one_word = std::ranges::none_of(text, [](unsigned char c) { return c <= ' '; });
  const bool uses_tls = allows_tls && take_prefix(text, "https://");
  const bool has_known_scheme = uses_tls || take_prefix(text, "http://") || !text.contains("://");
  text = text.substr(0, text.find('#'));
  auto authority = take_while(text, [](char c) { return c != '/' && c != '?'; });
  const auto path = take_while(text, [](char c) { return c != '?'; });
  const auto host = take_host(authority);
  const int port = authority.empty() ? defaults.port : to_integer(authority).value_or(0);
  if (!is_one_word || !has_known_scheme || !host || host->contains('@') || port < 1 || port > 65'535)
    return failure("give an address such as {}. {} not supported", defaults.text(),
                   allows_tls ? "A password in it is" : "HTTPS and passwords are");
  return Url{.host = host->empty() ? std::move(defaults.host) : std::string{*host},
             .port = port,
             .path = fmt::format("{}{}", path.size() > 1 ? path : defaults.path, text),
             .uses_tls = uses_tls};
}

std::string query_value(std::string_view text) {
  std::string value;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c) || std::string_view{"-._~"}.contains(c)) {
      value += c;
    } else {
      value += c == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return value;
}

std::string percent_decoded(std::string_view text, bool is_in_query) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.front() == '%' && text.size() >= 3
                          ? to_integer<unsigned char>(text.substr(1, 2), 16)
                          : std::nullopt;
    const char plain = is_in_query && text.front() == '+' ? ' ' : text.front();
    decoded += byte ? static_cast<char>(*byte) : plain;
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace gpusol
