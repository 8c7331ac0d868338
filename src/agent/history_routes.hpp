#pragma once

#include "agent/settings.hpp"
#include "os/net/http_session.hpp"

namespace gpusol {

inline constexpr auto history_paths = std::to_array<std::string_view>(
    {"/api/v1/history", "/api/v1/report", "/api/v1/recording", "/api/v1/plan"});

/// Answers one of those paths from the file. Spans such as "-2h" count back from `now`.
HttpResponse answer_from_history(const AgentSettings& settings, const HttpRequest& request, Time now);

inline HttpResponse refusal(int status, std::string_view reason) {
  return {.status = status, .body = fmt::format("{}.\n", reason)};
}

}  // namespace gpusol
