#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "os/net/url.hpp"

// The one HTTP client. It follows no redirect, and uses a proxy only where a call asks for that.
namespace gpusol {

struct HttpReply {
  int status;
  std::string body;
  std::chrono::seconds retry_after{};  ///< By the header of that name. Zero without one.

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
  std::string body;                        ///< Of a POST.
  std::string certificate_file, key_file;  ///< The client's own, for a server that asks for one.
  bool uses_proxy = false;                 ///< The one that the environment names, except to loopback.

  std::string socket;                 ///< A Unix socket, in place of the URL's host.
  std::function<bool(uid_t)> trusts;  ///< Whether that socket's user may be sent the request.

  /// Takes the body of a reply with status 200 as it comes, until it returns false. `timeout` is then for
  /// each part.
  std::function<bool(std::string_view)> receive;
  std::stop_token stop;
};

/// Why a call got no whole reply.
struct HttpError {
  enum class Kind : std::uint8_t {
    NoListener,
    UnknownHost,
    UntrustedCertificate,  ///< Also when there is no authority to check it against.
    UntrustedUser,
    TimedOut,
    TooLarge,
    Stopped,
    Other,
  };

  Kind kind;
  std::string message;  ///< The cause, to stand after a colon. The caller knows the option that mends it.
};

using HttpResult = std::expected<HttpReply, HttpError>;

/// Makes one request, on a connection of its own, in the network namespace of the calling thread.
HttpResult http_call(const HttpCall& call);

inline bool failed_with(const HttpResult& reply, HttpError::Kind kind) {
  return !reply && reply.error().kind == kind;
}

/// The body of a reply with status 200.
Result<std::string> http_get(const Url& url, std::chrono::milliseconds timeout, std::size_t max_bytes);

}  // namespace gpusol
