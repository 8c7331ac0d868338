#pragma once

#include "analysis/fleet/node_state.hpp"

namespace gpusol {

/// Gives a node that has its frame the findings and faults in that frame's JSON. The agent has watched the
/// node for longer and more closely than its reader has.
void parse_assessment(const std::string& frame_text, NodeState& node);

}  // namespace gpusol
