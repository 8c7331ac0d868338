#pragma once

#include <algorithm>
#include <vector>

#include "base/reading.hpp"
#include "base/time.hpp"

namespace gpusol {

/// How fast a count of errors has grown over about the last minute.
class Growth {
 public:
  void add(Time time, Reading total) {
    using namespace std::chrono_literals;
    total_ = total;
    if (!total) return;
    if (!earlier_.empty() && (*total < earlier_.back().total || time < now_)) earlier_.clear();
    now_ = time;
    if (earlier_.empty() || time - earlier_.back().time >= 5s) earlier_.emplace_back(time, *total);
    while (earlier_.size() > 2 && time - earlier_[1].time >= 1min) earlier_.erase(earlier_.begin());
  }

  [[nodiscard]] Reading total() const { return total_; }

  /// Under a minute is not scaled up, so that one burst does not pass for a high rate. Needs a total.
  [[nodiscard]] double per_minute() const {
    return (*total_ - earlier_.front().total) * 60 / std::max(60.0, watched().count());
  }

  /// Whether a rate under that limit shows that all is well. Needs a total.
  [[nodiscard]] bool can_clear(double limit) const { return *total_ <= limit || watched().count() >= 30; }

 private:
  struct Count {
    Time time;
    double total;
  };

  [[nodiscard]] Seconds watched() const { return now_ - earlier_.front().time; }

  std::vector<Count> earlier_;
  Time now_;
  Reading total_;
};

}  // namespace gpusol
