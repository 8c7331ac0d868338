#pragma once

#include "base/reading.hpp"
#include "base/time.hpp"

namespace gpusol {

/// How much a cumulative counter grew. A counter that fell was restarted, so it says nothing.
constexpr Reading growth(Reading before, Reading after) {
  if (!after) return after;
  if (!before) return Missing::WarmingUp;
  return *after < *before ? Reading{Missing::CounterReset} : Reading{*after - *before};
}

/// Follows a cumulative counter, and gives its growth per second.
class Rate {
 public:
  Reading update(Reading total, Seconds elapsed) {
    const Reading grown = growth(last_, total);
    last_ = total;
    return grown.times(1 / elapsed.count());
  }

 private:
  Reading last_;
};

/// Follows a cumulative counter that can restart, and gives a total that never falls.
class RisingTotal {
 public:
  Reading update(Reading total) {
    if (!total) return total;
    if (*total < last_) carried_ += last_ - *total;
    last_ = *total;
    return *total + carried_;
  }

 private:
  double last_ = 0;
  double carried_ = 0;
};

}  // namespace gpusol
