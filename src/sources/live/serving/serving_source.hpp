#pragma once

#include <map>

#include "os/back_off.hpp"
#include "sources/live/serving/discovery.hpp"
#include "sources/live/serving/options.hpp"
#include "sources/live/serving/server_worker.hpp"

namespace gpusol {

/// The inference servers on this machine's GPUs, and those that the user named. A frame takes what their
/// workers have sent, and never waits for them.
class ServingSource {
 public:
  /// `devices` are the GPUs that the user chose, if any.
  ServingSource(ServingOptions options, std::string procfs, std::vector<std::string> devices,
                Seconds interval);

  /// `frame` must have its GPUs and named processes.
  void update(Frame& frame);

  /// For a single frame: waits until the servers have rates. Without `even_silent`, only for those that have
  /// answered.
  void await_rates(Deadline deadline, bool even_silent);

 private:
  struct Watch {
    DiscoveredServer discovered;
    bool is_named = false;
    std::unique_ptr<WorkerProcess> worker;
    BackOff restarts;
    std::optional<ServerMessage> message;
    Deadline heard_at = steady_now();
  };

  void search(const Frame& frame);
  void start(Watch& watch) const;
  bool receive(Watch& watch, Deadline deadline);
  [[nodiscard]] Server describe(const Watch& watch, const Frame& frame) const;

  ServingOptions options_;
  std::string procfs_;
  std::vector<std::string> devices_;
  Seconds interval_;
  std::map<std::string, Watch> watches_;  ///< By the server's id.
  std::size_t searched_processes_ = 0;    ///< A hash of them.
  Deadline searched_at_, search_due_at_;
};

}  // namespace gpusol
