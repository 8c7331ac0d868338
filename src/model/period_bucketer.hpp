#pragma once

#include <map>

#include "model/period.hpp"

namespace gpusol {

/// Folds the frames of any nodes into periods on a grid. A frame that is about as long as that, or longer,
/// passes as it is.
class PeriodBucketer {
 public:
  PeriodBucketer(Seconds length, std::function<void(const Frame&)> use)
      : length_{length}, use_{std::move(use)} {}

  void add(const Frame& frame) {
    Open& open = nodes_[frame.node];
    const bool is_whole = frame.interval >= length_ * 0.9;
    const double slot = std::floor((frame.time.time_since_epoch() - (frame.interval / 2)) / length_);
    if (is_whole || slot != open.slot) close(open);
    open.slot = slot;
    if (is_whole) {
      use_(frame);
    } else {
      open.builder.add(frame);
    }
  }

  void finish() {
    for (auto& [node, open] : nodes_) close(open);
  }

 private:
  struct Open {
    PeriodBuilder builder;
    double slot = 0;
  };

  void close(Open& open) {
    if (open.builder.covered() > Seconds::zero()) use_(open.builder.take());
  }

  Seconds length_;
  std::function<void(const Frame&)> use_;
  std::map<std::string, Open> nodes_;
};

}  // namespace gpusol
