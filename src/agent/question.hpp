#pragma once

#include <stop_token>

#include "agent/fleet_source.hpp"
#include "agent/settings.hpp"
#include "os/net/http_session.hpp"

namespace gpusol {

/// A request whose answer is shared, with all that working it out needs.
struct Question {
  const AgentSettings& settings;
  FleetSource& source;
  const HttpRequest& request;
  std::stop_token stop;  ///< Nobody wants the answer any more.
};

}  // namespace gpusol
