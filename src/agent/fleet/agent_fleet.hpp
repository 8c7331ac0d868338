#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/fleet_source.hpp"
#include "os/log.hpp"
#include "os/stop.hpp"
#include "sources/agent/address.hpp"

namespace gpusol {

/// Other agents as a fleet. Each is asked for its frame by a thread of its own, so that none waits for
/// another. The findings of the moment are the agents' own, and the past is in their histories.
class AgentFleet final : public FleetSource {
 public:
  /// `log` must outlive it. Without a `period`, a larger fleet is asked less often.
  AgentFleet(const AgentOptions& options, std::optional<Seconds> period, Thresholds limits, const Log& log);

  SourceFacts facts() override;
  FleetState state() override;
  void await_start() override;
  void end_requests() override { stop_.request_stop(); }
  Result<Notices> read(const PastQuery& query, const PastFrameHandler& use) override;

 private:
  struct Member {
    HttpCall call;  ///< To the address before "/api/v1".
    SharedNode node;
    bool was_asked = false;
    bool has_name = false;  ///< That of its node. Until then it goes by its address.
    bool replies = false;   ///< If only to say that it has no current frame.
  };

  void watch(Member& member, const std::stop_token& stop);
  std::string claim_name(Member& member, const std::string& node);

  Seconds period_;
  Thresholds limits_;
  const Log* log_;
  Deadline started_at_ = steady_now();
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Member> members_;
  std::set<std::string> names_;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace gpusol
