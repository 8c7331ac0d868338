#pragma once

#include <climits>

#include "os/stop.hpp"

namespace gpusol {

/// When to read something that seldom changes. It is due both for the baseline and for the first frame.
class PeriodicTimer {
 public:
  /// Every ten seconds, which is for counts of errors. They are slow to read.
  PeriodicTimer() = default;

  /// In every so many frames, or after as many seconds if that is sooner.
  explicit PeriodicTimer(int frames) : period_{frames}, period_frames_{frames} {}

  /// To be asked once in each frame.
  bool is_due(bool is_hurried = false) {
    const Deadline now = steady_now();
    if (!is_hurried && ++frames_ < period_frames_ && now < due_at_) return false;
    frames_ = 0;
    due_at_ = due_at_ == Deadline{} ? now : now + period_;
    return true;
  }

  void hurry() { due_at_ = steady_now(); }

 private:
  std::chrono::seconds period_{10};
  int period_frames_ = INT_MAX;
  int frames_ = 0;
  Deadline due_at_;
};

}  // namespace gpusol
