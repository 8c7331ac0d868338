#pragma once

#include "model/peaks.hpp"
#include "model/serving.hpp"

// What follows from a model's shape alone. Norms and biases are left out.
namespace gpusol {

struct WeightCounts {
  double dense = 0;    ///< That every token uses: attention, dense MLPs, shared experts and routers.
  double experts = 0;  ///< All routed experts.
  double active_experts = 0;
  double head = 0;
  double embedding = 0;  ///< 0 when it is the head.

  [[nodiscard]] double total() const { return dense + experts + head + embedding; }
  [[nodiscard]] double active() const { return dense + active_experts + head + embedding; }
};

WeightCounts count_weights(const ModelShape& shape);

/// All of a model's weights, in the types that it runs in.
std::vector<StoredWeights> stored_weights(const Model& model);

/// Of the weights that quantization leaves alone.
constexpr Storage plain_storage(const Model& model) {
  return model.weights == Storage::Fp32 ? Storage::Fp32 : Storage::Bf16;
}

/// The size that follows from a config, against the one in model.safetensors.index.json.
struct FileComparison {
  double counted_bytes = 0;  ///< In the checkpoint's own types.
  double factor = 1;         ///< The files' size over that, where they give one that can be believed.
  bool is_stale = false;     ///< The index gives the size that the model had before it was quantized.
};

FileComparison compare_with_files(const Model& model);

constexpr double passes_of(const ModelShape& shape) { return 1 + shape.repeats; }

/// The most positions that one token reads in a layer, or 0 for all.
constexpr double read_limit(const LayerGroup& group) {
  return group.selected > 0 ? group.selected : group.window;
}

/// In one layer's cache.
constexpr double position_bytes(const LayerGroup& group, Storage kv) {
  return (group.kv_values * type_of(kv).bytes) + group.kv_bytes;
}

/// The mean of the contexts between two lengths, each cut to the limit unless that is 0.
double mean_positions(double limit, double from, double to);

/// What one copy of a request's cache takes, over all layers.
struct CacheSize {
  double token_bytes = 0;  ///< For each token, inside any window.
  double state_bytes = 0;  ///< Whatever its length.
};

CacheSize cache_size(const Model& model);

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
