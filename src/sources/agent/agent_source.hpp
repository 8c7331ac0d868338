#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "os/stop.hpp"
#include "os/wakeup.hpp"
#include "sources/agent/address.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// The frames of agents, each read in a thread of its own. While one is out of reach, its GPUs are stalled
/// and the source "agent" says why. Remote agents are tried for good, and a local one for a few seconds.
class AgentSource final : public FrameSource {
 public:
  /// Waits for the first frame. Null when there is no local agent.
  static Result<std::unique_ptr<AgentSource>> open(const AgentOptions& options);

  AgentSource(const AgentOptions& options, const std::vector<HttpCall>& calls);

  /// False at the end of a reply that is not followed, when the local agent has gone, and after a stop.
  Result<bool> next(Frame& frame) override;

  /// For borrowed counters: the newest frame, with the events of those before it. False if none has come.
  bool take_newest(Frame& frame);

 private:
  class Link;

  /// Waits for room. False if it is to stop.
  bool push(Frame frame, const std::stop_token& stop);
  void link_ended(const std::string& error);
  std::string claim_node(const std::string& node, const std::string& agent);

  bool keeps_only_newest_;
  std::mutex mutex_;
  std::condition_variable_any room_;
  Wakeup news_;
  std::deque<Frame> frames_;
  std::size_t running_;
  std::string error_;
  std::atomic<bool> found_no_listener_ = false;
  std::set<std::string> nodes_;
  std::vector<std::jthread> threads_;
};

}  // namespace gpusol
