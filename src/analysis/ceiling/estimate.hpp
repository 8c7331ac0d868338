#pragma once

#include <expected>

#include "analysis/ceiling/roofline.hpp"
#include "model/notices.hpp"

// What `gpusol ceiling` answers.
namespace gpusol {

using NamedDatasheet = std::pair<std::string, Datasheet>;

/// One change, and what it would attain.
struct WhatIf {
  std::string_view id;
  std::string change;
  double output_tokens_per_s, gain_pct;
  double gpus, tokens_per_s_per_gpu, time_per_token_s;
};

struct ServingEstimate {
  std::string model_name, gpu_name;
  Deployment deployment;
  Traffic traffic;
  Footprint footprint;
  Ceiling ceiling;
  /// The typical mean, when each request is followed at once by the next. It has no wait for room in the
  /// batch.
  double time_to_first_token_s = 0;
  std::vector<WhatIf> what_ifs;  ///< The largest gain first.
  Notices notices;
};

/// The error says why the model cannot run like that, and what would.
std::expected<ServingEstimate, std::string> estimate_serving(std::string model_name, std::string gpu_name,
                                                             const Deployment& deployment,
                                                             const Traffic& traffic);

struct TrainingEstimate {
  std::string model_name, gpu_name;
  Deployment deployment;
  double sequence_length, tokens_per_s;
  /// Of the weights, their gradients and Adam's state, in mixed precision. Activations come on top.
  double state_bytes = 0;
  double memory_bytes = 0;
  Notices notices;

  [[nodiscard]] TrainingCost cost() const { return training_cost(deployment.model.shape, sequence_length); }
  [[nodiscard]] double mfu_pct() const {
    return cost().mfu_pct(tokens_per_s, deployment.gpus * deployment.gpu.bf16_tflops);
  }
};

/// The error says why those GPUs cannot train the model, or not at that pace.
std::expected<TrainingEstimate, std::string> estimate_training(std::string model_name, std::string gpu_name,
                                                               const Deployment& deployment,
                                                               double sequence_length, double tokens_per_s);

}  // namespace gpusol
