#pragma once

#include "os/stop.hpp"

namespace gpusol {

/// When to read counts of errors, which are slow to read and seldom change: every ten seconds, and both
/// for the baseline and for the first frame.
class PeriodicTimer {
 public:
  /// True once each time.
  bool is_due() {
    const Deadline now = steady_now();
    if (now < due_at_) return false;
    due_at_ = due_at_ == Deadline{} ? now : now + std::chrono::seconds{10};
    return true;
  }

  void hurry() { due_at_ = steady_now(); }

 private:
  Deadline due_at_;
};

}  // namespace gpusol
