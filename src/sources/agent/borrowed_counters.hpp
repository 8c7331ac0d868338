#pragma once

#include "sources/agent/agent_source.hpp"

namespace gpusol {

/// What a command that samples by itself takes from an agent.
class BorrowedCounters {
 public:
  explicit BorrowedCounters(std::unique_ptr<AgentSource> agent) : agent_{std::move(agent)} {}

  /// Adds the counters that the frame's GPUs lack. A frame without GPUs gets the agent's, and their processes
  /// if the agent is on this machine.
  void add_to(Frame& frame);

 private:
  std::unique_ptr<AgentSource> agent_;
  Frame latest_;
  Deadline expires_at_;
};

}  // namespace gpusol
