#pragma once

#include <vector>

#include "model/rollup.hpp"

namespace gpusol {

/// One metric over time, in a fixed number of buckets that widen as the span grows.
class Timeline {
 public:
  /// `end` closes the `interval` that the value stands for.
  void add(Time end, Seconds interval, double value);

  /// The mean in each of `count` equal parts of the span. A part without samples is missing.
  [[nodiscard]] std::vector<Reading> means(Time from, Time to, std::size_t count) const;

 private:
  struct Bucket {
    Rollup rollup;
    Time from = Time::max();
    Time to = Time::min();

    void add(const Bucket& other);
  };

  void widen();

  std::vector<Bucket> buckets_;
  Time origin_;
  int width_log2_ = 13;  ///< Of the bucket width in microseconds: 8 ms at first.
};

}  // namespace gpusol
