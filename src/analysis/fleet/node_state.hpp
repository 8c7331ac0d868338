#pragma once

#include <deque>
#include <memory>

#include "analysis/live/live_analyzer.hpp"
#include "model/notices.hpp"

namespace gpusol {

/// A node is unknown while the source that would tell of it is silent.
enum class NodeStatus : std::uint8_t { Up, Down, Unknown };
inline constexpr auto node_status_names = std::to_array<std::string_view>({"up", "down", "unknown"});

/// All that is known of one node now.
struct NodeState {
  std::string name;
  NodeStatus status = NodeStatus::Up;
  Time since;           ///< Unless it is up: when it was last heard of, or first asked.
  std::string problem;  ///< Unless it is up: why, in a sentence.

  /// While it is up, with the figures of `RecentMeans`. Else those that it last had, without any figure.
  std::vector<Gpu> gpus;

  // These are empty unless it is up.
  Frame frame;
  Assessment assessment;
  bool is_health_checked = true;                         ///< Else the lack of a fault says nothing.
  std::shared_ptr<const std::deque<std::string>> texts;  ///< What an assessment that was parsed points into.
};

using SharedNode = std::shared_ptr<const NodeState>;

/// What remains of a node that is not up.
inline SharedNode absent_node(const NodeState& last, NodeStatus status, Time since, std::string problem) {
  NodeState node{.name = last.name, .status = status, .since = since, .problem = std::move(problem)};
  for (const Gpu& known : last.gpus) {
    Gpu& gpu = node.gpus.emplace_back();
    std::tie(gpu.id, gpu.name, gpu.index) = std::tie(known.id, known.name, known.index);
  }
  return std::make_shared<NodeState>(std::move(node));
}

/// All that a source knows now.
struct FleetState {
  Time time;
  std::vector<SharedNode> nodes;
  bool is_loading = false;  ///< Some of the source's first answers are still awaited.
  std::string problem;      ///< Why the source as a whole tells nothing, in a sentence.
  Notices notices;
};

}  // namespace gpusol
