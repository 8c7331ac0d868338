#include "platform/http.hpp"

#include <httplib.h>

#include "platform/strings.hpp"

namespace gpusol {

std::string Url::authority() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Url::is_loopback() const {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && std::ranges::none_of(host, is_letter));
}

Result<Url> parse_url(std::string_view text, Url defaults) {
  httplib::detail::UrlComponents parts;
  const bool parsed =
      httplib::detail::parse_url(fmt::format("{}{}", text.contains("://") ? "" : "http://", text), parts);
  const int port = parts.port.empty() ? defaults.port : to_integer(parts.port).value_or(0);
  if (!parsed || parts.scheme != "http" || parts.host.contains('@') || port < 1 || port > 65'535)
    return failure("give an address such as {}. HTTPS and passwords are not supported", defaults.text());
  return Url{.host = parts.host.empty() ? std::move(defaults.host) : parts.host,
             .port = port,
             .path = (parts.path.size() > 1 ? parts.path : defaults.path) + parts.query};
}

Result<HttpReply> http_fetch(const Url& url, std::chrono::milliseconds patience, std::size_t most_bytes,
                             std::string_view token) {
  httplib::Client client{url.host, url.port};
  client.set_connection_timeout(patience);
  client.set_read_timeout(patience);
  client.set_max_timeout(patience);
  if (!token.empty()) client.set_bearer_token_auth(std::string{token});
  std::string body;
  const auto reply = client.Get(url.path, [&](const char* bytes, std::size_t size) {
    return body.append(bytes, size).size() <= most_bytes;
  });
  if (body.size() > most_bytes) return failure("the reply is over {} MiB", most_bytes >> 20U);
  if (!reply) return failure("{}", lower_case(httplib::to_string(reply.error())));
  return HttpReply{reply->status, std::move(body)};
}

Result<std::string> http_get(const Url& url, std::chrono::milliseconds patience, std::size_t most_bytes) {
  auto reply = http_fetch(url, patience, most_bytes, "");
  if (!reply) return error_of(reply);
  if (reply->status != 200) return failure("HTTP status {}", reply->status);
  return std::move(reply->body);
}

}  // namespace gpusol
