#pragma once

#include "agent/fleet_source.hpp"
#include "agent/settings.hpp"
#include "os/net/http_session.hpp"

// The routes about now, for any source.
namespace gpusol {

HttpResponse about_answer(const AgentSettings& settings, const SourceFacts& facts);

HttpResponse fleet_answer(const AgentSettings& settings, FleetSource& source, const HttpRequest& request);

/// The latest frame of the one node that the request's scope is on.
HttpResponse frame_answer(FleetSource& source, const HttpRequest& request, bool with_arguments);

}  // namespace gpusol
