#pragma once

#include <functional>

#include "analysis/ceiling/roofline.hpp"

// One replica under requests that arrive at random. docs/size.md has the method.
namespace gpusol {

/// The prompt tokens that a step takes in, unless the load needs more. It is vLLM's default on large GPUs.
inline constexpr double usual_step_tokens = 8192;

/// A steady state. The times are means.
struct OperatingPoint {
  double batch = 0;  ///< Requests that generate at once.
  double requests_per_s = 0;
  double tpot_s = 0;
  double ttft_s = 0;
  double batch_wait_s = 0;  ///< The part of that in which the batch or the cache has no room.
};

class LatencyModel {
 public:
  /// `speed` divides the level's time for a step, but nothing gets faster than `attainable`.
  LatencyModel(const Deployment& replica, const Traffic& traffic, const Level& level, double speed = 1);

  /// The most requests that run at once. It is below 1 if the model does not fit.
  [[nodiscard]] double max_batch() const { return max_batch_; }

  [[nodiscard]] double step_s(double decoding, double prompt_tokens) const;

  /// The state in which so many requests generate in the average step.
  [[nodiscard]] OperatingPoint at_batch(double batch) const;

  /// The busiest state that passes the test, which must pass all lighter ones too. It has no requests if none
  /// does.
  [[nodiscard]] OperatingPoint busiest(const std::function<bool(const OperatingPoint&)>& passes) const;

 private:
  StepModel steps_;
  Traffic traffic_;
  Level level_;
  double speed_;
  double step_tokens_;  ///< Of prompts, with their cached parts.
  double groups_;       ///< That each take in their own prompts.
  double max_batch_;
};

}  // namespace gpusol
