#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "agent/settings.hpp"
#include "analysis/live/alert_tracker.hpp"
#include "os/log.hpp"
#include "os/net/http_client.hpp"

namespace gpusol {

/// Posts each alert to a webhook when it starts and when it ends, in order and from a thread of its own. A
/// file beside the history has those that stand and those not yet posted, so that a restart repeats and loses
/// none.
class Notifier {
 public:
  /// `log` must outlive it.
  Notifier(Url url, const AgentSettings& settings, const Log& log);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;

  /// Gives a receiver that works a second to take what is left.
  ~Notifier();

  /// It waits for neither the receiver nor the disk.
  void update(const Frame& frame, std::span<const Finding> findings, std::span<const Fault> faults);

 private:
  std::vector<Alert> restore();
  void save();
  /// Nothing once that body is dealt with, and else how long the receiver asks to wait.
  std::optional<std::chrono::seconds> post(const std::string& body, const std::stop_token& stop);
  void run(const std::stop_token& stop);

  Url url_;
  std::string state_path_;  ///< Empty to keep none.
  const Log* log_;
  std::string problem_;  ///< The one that was logged last.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> unsent_;
  std::vector<Alert> standing_;
  bool is_saved_ = true, is_failing_ = false;

  AlertTracker tracker_;
  std::jthread thread_;
};

}  // namespace gpusol
