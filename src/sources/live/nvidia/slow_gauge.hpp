#pragma once

#include <cmath>
#include <utility>

#include "base/reading.hpp"
#include "os/periodic_timer.hpp"

namespace gpusol::nvidia {

/// Whether a figure has changed by more than `tolerance`, has come or gone, or has another reason.
inline bool has_moved(Reading before, Reading now, double tolerance = 0) {
  return before && now ? std::abs(*now - *before) > tolerance : before != now;
}

/// A figure that costs a call to the driver, and stands still for most of the time. It is read in each frame
/// while it moves or fails, and otherwise only in every so many.
class SlowGauge {
 public:
  explicit SlowGauge(int frames, double tolerance = 0) : timer_{frames}, tolerance_{tolerance} {}

  Reading read(bool is_hurried, const auto& ask_driver) {
    if (!timer_.is_due(is_hurried)) return last_;
    const Reading before = std::exchange(last_, ask_driver());
    if (has_moved(before, last_, tolerance_) || (!last_ && last_ != Missing::NotSupported)) timer_.hurry();
    return last_;
  }

 private:
  PeriodicTimer timer_;
  double tolerance_;
  Reading last_;
};

}  // namespace gpusol::nvidia
