#pragma once

#include "model/peaks.hpp"
#include "model/serving.hpp"

// What follows from a model's shape alone. Norms and biases are left out.
namespace gpusol {

struct WeightCounts {
  double dense;    ///< That every token uses: attention, dense MLPs, shared experts and routers.
  double experts;  ///< All routed experts.
  double active_experts;
  double head;
  double embedding;  ///< 0 when it is the head.

  [[nodiscard]] double total() const { return dense + experts + head + embedding; }
  [[nodiscard]] double active() const { return dense + active_experts + head + embedding; }
};

WeightCounts count_weights(const ModelShape& shape);

/// Positions that one token attends to, summed over the layers, as a mean over contexts of those lengths.
double attended_positions(const ModelShape& shape, double from, double to);

/// In the KV cache, for one position and layer.
double kv_values(const ModelShape& shape);

/// The model FLOPs of training, by the PaLM paper's appendix B: attention is not halved for causality,
/// and recomputation does not count.
struct TrainingCost {
  double weight_flops, attention_flops;  ///< For each token.

  /// As a share of the GPUs' dense BF16 peak.
  [[nodiscard]] double mfu_pct(double tokens_per_s, double bf16_tflops) const {
    return 100 * tokens_per_s * (weight_flops + attention_flops) / (bf16_tflops * 1e12);
  }
};

TrainingCost training_cost(const ModelShape& shape, double sequence_length);

}  // namespace gpusol
