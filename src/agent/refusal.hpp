#pragma once

#include <fmt/format.h>

#include <expected>

#include "os/net/http_session.hpp"

namespace gpusol {

inline HttpResponse refusal(int status, std::string_view reason) {
  return {.status = status, .body = fmt::format("{}{}\n", reason, reason.ends_with('.') ? "" : ".")};
}

/// A value, or the reply that says why there is none.
template <class T>
using OrRefusal = std::expected<T, HttpResponse>;

inline std::unexpected<HttpResponse> refuse(int status, std::string_view reason) {
  return std::unexpected{refusal(status, reason)};
}

inline HttpResponse json_response(std::string_view document) {
  return {.type = "application/json", .body = std::string{document}};
}

}  // namespace gpusol
