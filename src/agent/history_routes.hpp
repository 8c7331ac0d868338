#pragma once

#include "agent/fleet_source.hpp"
#include "agent/settings.hpp"
#include "os/net/http_session.hpp"

// The routes about a span of the past, for any source that has one. Each can take long.
namespace gpusol {

HttpResponse history_answer(const AgentSettings& settings, FleetSource& source, const HttpRequest& request);
HttpResponse report_answer(const AgentSettings& settings, FleetSource& source, const HttpRequest& request);
HttpResponse usage_answer(const AgentSettings& settings, FleetSource& source, const HttpRequest& request);
HttpResponse plan_answer(const AgentSettings& settings, FleetSource& source, const HttpRequest& request);

/// A stream, which `source` must outlive.
HttpResponse recording_answer(FleetSource& source, const HttpRequest& request);

}  // namespace gpusol
