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

/// For the key of an answer. A file is read far faster than time passes, so an answer about a part of it is
/// soon wrong.
inline std::string version_of_input(const AgentSettings& settings, FleetSource& source) {
  return settings.input == AgentInput::Files ? to_rfc3339(source.facts().now) : "";
}

}  // namespace gpusol
