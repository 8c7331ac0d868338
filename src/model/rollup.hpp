#pragma once

#include <algorithm>
#include <limits>

#include "base/reading.hpp"
#include "base/time.hpp"

namespace gpusol {

/// One metric over a longer interval: its time-weighted mean, its extremes and the time covered.
class Rollup {
 public:
  Rollup() = default;
  Rollup(double mean, double min, double max, Seconds covered)
      : sum_{mean * covered.count()}, covered_{covered}, min_{min}, max_{max} {}

  void add(double value, Seconds weight) {
    sum_ += value * weight.count();
    covered_ += weight;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  /// With a `share`, only that part of the other's time counts. Its extremes count all the same.
  void add(const Rollup& other, double share = 1) {
    sum_ += other.sum_ * share;
    covered_ += other.covered_ * share;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
  }

  [[nodiscard]] bool empty() const { return covered_ <= Seconds::zero(); }
  [[nodiscard]] Seconds covered() const { return covered_; }
  [[nodiscard]] Reading min() const { return empty() ? Reading{} : min_; }
  [[nodiscard]] Reading max() const { return empty() ? Reading{} : max_; }

  // Rounding in a long sum must not put the mean outside the values.
  [[nodiscard]] Reading mean() const {
    return empty() ? Reading{} : std::clamp(sum_ / covered_.count(), min_, max_);
  }

 private:
  double sum_ = 0;
  Seconds covered_{};
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

}  // namespace gpusol
