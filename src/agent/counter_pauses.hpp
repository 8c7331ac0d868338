#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "os/stop.hpp"
#include "os/wakeup.hpp"

namespace gpusol {

/// The requests to leave the counters to a profiler. A pause ends by itself: at its time, or with its
/// process.
class CounterPauses {
 public:
  static constexpr std::chrono::hours max_span{24};

  /// Both wait until the sampler has released the counters. A span of zero ends every pause.
  Result<> pause_for(Seconds span);
  Result<> pause_until_exit(int pid);

  /// The rest is for the sampler. This wakes it at every change.
  [[nodiscard]] const Wakeup& changes() const { return changes_; }
  bool any_active();
  void confirm_released(bool is_released);

 private:
  struct PausingProcess {
    int pid;
    double start_ticks;
  };

  Result<> wait_for_release(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable confirmed_;
  Wakeup changes_;
  Deadline ends_at_;
  std::vector<PausingProcess> processes_;
  bool is_released_ = false;
};

}  // namespace gpusol
