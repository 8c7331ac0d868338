#pragma once

#include "base/reading.hpp"

namespace gpusol {

/// GPU-hours by what became of them, or the money that they cost:
///
///     installed = unallocated + allocated        allocated = busy + idle + unmeasured
struct GpuHours {
  double unallocated = 0;
  double busy = 0;        ///< The integral of busy time.
  double idle = 0;        ///< Allocated, and no kernel ran. This is the waste that every command prices.
  double unmeasured = 0;  ///< Allocated, and busy time was not read.

  [[nodiscard]] double allocated() const { return busy + idle + unmeasured; }
  [[nodiscard]] double installed() const { return unallocated + allocated(); }

  /// Of the allocated hours that were measured.
  [[nodiscard]] Reading busy_pct() const { return busy + idle > 0 ? 100 * busy / (busy + idle) : Reading{}; }

  void add(const GpuHours& other, double factor = 1) {
    unallocated += other.unallocated * factor;
    busy += other.busy * factor;
    idle += other.idle * factor;
    unmeasured += other.unmeasured * factor;
  }
};

/// How much of one peak the busy hours delivered, over those of them in which its counter was read.
struct Delivered {
  double busy_hours = 0;
  double hours_at_peak = 0;  ///< The same work would take this long at the speed of light.

  [[nodiscard]] Reading pct() const { return busy_hours > 0 ? 100 * hours_at_peak / busy_hours : Reading{}; }

  void add(const Delivered& other) {
    busy_hours += other.busy_hours;
    hours_at_peak += other.hours_at_peak;
  }
};

}  // namespace gpusol
