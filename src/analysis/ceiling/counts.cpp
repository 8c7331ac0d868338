#include "analysis/ceiling/counts.hpp"

#include <algorithm>

namespace gpusol {
namespace {

double attention_weights(const ModelShape& s) {
  if (s.kv_rank == 0) return 2 * s.hidden * s.head_size * (s.heads + s.kv_heads);
  const double queries = s.heads * (s.nope_size + s.rope_size);
  return (s.q_rank > 0 ? s.q_rank * (s.hidden + queries) : s.hidden * queries) +
         (s.hidden * (s.kv_rank + s.rope_size)) + (s.kv_rank * s.heads * (s.nope_size + s.value_size)) +
         (s.heads * s.value_size * s.hidden);
}

}  // namespace

WeightCounts count_weights(const ModelShape& s) {
  const auto mlp = [&](double width) { return s.mlp_matrices * s.hidden * width; };
  const double one_expert = s.expert_layers * mlp(s.expert_width);
  return {.dense = (s.layers * attention_weights(s)) + ((s.layers - s.expert_layers) * mlp(s.mlp_width)) +
                   (s.expert_layers * (mlp(s.shared_expert_width) + (s.hidden * s.experts))),
          .experts = s.experts * one_expert,
          .active_experts = s.experts_per_token * one_expert,
          .head = s.vocabulary * s.hidden,
          .embedding = (((s.embeddings - 1) * s.vocabulary) + s.positions) * s.hidden};
}

double attended_positions(const ModelShape& s, double from, double to) {
  const double edge = std::clamp(s.window, from, to);
  const double in_window =
      to > from ? (((edge - from) * (edge + from) / 2) + ((to - edge) * s.window)) / (to - from)
                : std::min(from, s.window);
  return ((s.layers - s.window_layers) * (from + to) / 2) + (s.window_layers * in_window);
}

double kv_values(const ModelShape& s) {
  return s.kv_rank > 0 ? s.kv_rank + s.rope_size : 2 * s.kv_heads * s.head_size;
}

TrainingCost training_cost(const ModelShape& s, double sequence_length) {
  const WeightCounts weights = count_weights(s);
  const double head_flops = s.kv_rank > 0 ? 6 * (s.nope_size + s.rope_size + s.value_size) : 12 * s.head_size;
  return {.weight_flops = 6 * (weights.active() - weights.embedding),
          .attention_flops = s.heads * head_flops * attended_positions(s, sequence_length, sequence_length)};
}

}  // namespace gpusol
