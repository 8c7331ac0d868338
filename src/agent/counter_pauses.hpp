#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "os/stop.hpp"
#include "os/wakeup.hpp"

namespace gpusol {

/// What the agent has let go of. Each includes those before it.
enum class Released : std::uint8_t { Nothing, Counters, Driver };

/// The requests to leave the counters to a profiler, or the driver to a reset or an upgrade. A pause ends by
/// itself: at its time, or with its process.
class CounterPauses {
 public:
  static constexpr std::chrono::hours max_span{24};

  /// Both wait until the sampler has released that. A span of zero ends every pause.
  Result<> pause_for(Released what, Seconds span);
  Result<> pause_until_exit(Released what, int pid);

  /// The rest is for the sampler. This wakes it at every change.
  [[nodiscard]] const Wakeup& changes() const { return changes_; }
  Released wanted();
  void confirm(Released what);

 private:
  struct Pause {
    Released what;
    Deadline ends_at = Deadline::max();
    int pid = 0;  ///< Of the process that it ends with, if there is one.
    double start_ticks = 0;
  };

  Result<> begin(const Pause& pause);

  std::mutex mutex_;
  std::condition_variable confirmed_;
  Wakeup changes_;
  std::vector<Pause> pauses_;
  Released released_ = Released::Nothing;
};

}  // namespace gpusol
