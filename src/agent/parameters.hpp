#pragma once

#include "analysis/fleet/scope.hpp"
#include "analysis/series/trends.hpp"
#include "base/result.hpp"
#include "os/net/http_session.hpp"

// What the parameters of a request ask for. docs/openapi.json describes them.
namespace gpusol {

/// By `from` and `to`, in which spans such as "-2h" count back from `now`.
Result<Span> span_of(const HttpRequest& request, Time now, std::string_view usual_from = "-1h");

Scope scope_of(const HttpRequest& request);

/// By `metrics`.
Result<std::vector<Trends::Figure>> figures_of(const HttpRequest& request);

/// By `price` and `currency`. What they leave out is as in `usual`.
Result<Prices> prices_of(const HttpRequest& request, const Prices& usual);

/// The same for all requests that have the same answer.
std::string answer_key_of(const HttpRequest& request);

}  // namespace gpusol
