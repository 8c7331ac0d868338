#pragma once

#include <algorithm>

#include "os/stop.hpp"

namespace gpusol {

/// When to try again: half a second after a failure, doubling up to a minute. What worked for a
/// minute starts over at half a second.
class BackOff {
 public:
  void started() { started_at_ = steady_now(); }

  void failed() {
    const bool lasted = steady_now() - started_at_ > longest;
    wait_ = lasted ? shortest : std::clamp(wait_ * 2, shortest, longest);
    due_at_ = steady_now() + wait_;
  }

  [[nodiscard]] bool is_due() const { return steady_now() >= due_at_; }

 private:
  static constexpr std::chrono::milliseconds shortest{500}, longest{60'000};

  Deadline started_at_, due_at_;
  std::chrono::milliseconds wait_{};
};

}  // namespace gpusol
