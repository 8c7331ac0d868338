#pragma once

#include <expected>

#include "analysis/ceiling/roofline.hpp"

// What `gpusol ceiling` answers.
namespace gpusol {

/// One change, and what it would attain.
struct WhatIf {
  std::string_view id;
  std::string change;
  double output_tokens_per_s, gain_pct;
};

struct ServingEstimate {
  std::string model_name, gpu_name;
  Deployment deployment;
  Traffic traffic;
  Footprint footprint;
  Ceiling ceiling;
  std::vector<WhatIf> what_ifs;  ///< The largest gain first.
};

/// The error says that the model does not fit, and what would.
std::expected<ServingEstimate, std::string> estimate_serving(std::string model_name, std::string gpu_name,
                                                             const Deployment& deployment,
                                                             const Traffic& traffic);

struct TrainingEstimate {
  std::string model_name, gpu_name;
  Deployment deployment;
  double sequence_length, tokens_per_s;

  [[nodiscard]] TrainingCost cost() const { return training_cost(deployment.model.shape, sequence_length); }
  [[nodiscard]] double mfu_pct() const {
    return cost().mfu_pct(tokens_per_s, deployment.gpus * deployment.gpu.bf16_tflops);
  }
};

}  // namespace gpusol
