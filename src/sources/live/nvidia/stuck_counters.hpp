#pragma once

#include "model/sol.hpp"
#include "os/stop.hpp"

namespace gpusol::nvidia {

/// Tells counters that are stuck at zero from a GPU that has just gone idle. The driver's busy time
/// trails the counters by up to a second, and dropping those idle frames would raise every mean.
class StuckCounterDetector {
 public:
  bool is_stuck(const GpuReadings& readings) {
    if (readings.graphics_pct.value_or(0) > 0 || readings.sm_active_pct.value_or(0) > 0)
      active_at_ = steady_now();
    const bool may_trail = steady_now() - active_at_ < std::chrono::seconds{1};
    return counters_contradict_busy(readings) && (!may_trail || *readings.busy_pct >= 95);
  }

 private:
  Deadline active_at_;
};

}  // namespace gpusol::nvidia
