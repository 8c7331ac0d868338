#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "os/stop.hpp"
#include "os/wakeup.hpp"

namespace gpusol {

/// Who has borrowed the counters. A lease ends by itself: at its time, or with its process.
class Leases {
 public:
  static constexpr std::chrono::hours longest{24};

  /// Both wait until the sampler has let go of the counters. A span of zero ends every lease.
  Result<> lend_for(Seconds span);
  Result<> lend_to(int pid);

  /// For the sampler: it rings at every change.
  [[nodiscard]] const Wakeup& changes() const { return changes_; }
  bool any();
  void confirm(bool has_let_go);

 private:
  struct Borrower {
    int pid;
    double start_ticks;
  };

  Result<> await_sampler(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable confirmed_;
  Wakeup changes_;
  Deadline ends_at_;
  std::vector<Borrower> borrowers_;
  bool has_let_go_ = false;
};

}  // namespace gpusol
