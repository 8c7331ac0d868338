#pragma once

#include "analysis/fleet/fleet_map.hpp"

namespace gpusol {

/// Adds the waste in all, by workload and by owner, to a map that has its nodes. A held GPU wastes the time
/// in which no kernel runs, or what its findings lose if that is more.
void add_wastes(FleetMap& map, const Scope& scope, const FleetFilter& filter);

/// "gpu01, GPU 0, 1"
std::string place_words(const NodeState& node, std::span<const std::string> ids);

/// It begins before the finding does, and at least an hour ago.
ViewLink link_to(Scope scope, const Finding& finding, Time now);

}  // namespace gpusol
