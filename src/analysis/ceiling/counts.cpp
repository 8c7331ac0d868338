#include "analysis/ceiling/counts.hpp"

#include <algorithm>

namespace gpusol {
namespace {

double count_in_role(const WeightCounts& weights, WeightRole role) {
  return std::array{weights.dense, weights.experts, weights.head, weights.embedding}.at(
      static_cast<std::size_t>(role));
}

// What a quantization of an unquantized model leaves alone is the head and the embedding.
std::vector<StoredWeights> quantized_weights(const Model& model, const WeightCounts& weights) {
  std::vector<StoredWeights> parts{model.checkpoint.parts.begin(), model.checkpoint.parts.end()};
  if (!parts.empty() && model.weights == model.checkpoint.storage) return parts;
  if (type_of(model.weights).bytes >= 2) return {};
  if (parts.empty()) {
    parts = {{.role = WeightRole::Experts, .count = weights.experts}};
    if (!model.only_experts_quantized) parts.push_back({.role = WeightRole::Dense, .count = weights.dense});
  }
  for (StoredWeights& part : parts) {
    part.storage = model.weights;
    part.bytes = part.count * type_of(model.weights).bytes;
  }
  return parts;
}

}  // namespace

WeightCounts count_weights(const ModelShape& s) {
  WeightCounts counts{.head = s.vocabulary * s.hidden,
                      .embedding = (((s.embeddings - 1) * s.vocabulary) + s.positions) * s.hidden};
  for (const LayerGroup& group : layers_of(s)) {
    if (group.kind == LayerKind::Experts) {
      counts.experts += group.weights;
      counts.active_experts += group.active_weights;
    } else {
      (group.kind == LayerKind::Embedding ? counts.embedding : counts.dense) += group.weights;
    }
  }
  return counts;
}

std::vector<StoredWeights> stored_weights(const Model& model) {
  const WeightCounts weights = count_weights(model.shape);
  std::vector<StoredWeights> parts = quantized_weights(model, weights);
  const Storage plain = plain_storage(model);
  for (const WeightRole role :
       {WeightRole::Dense, WeightRole::Experts, WeightRole::Head, WeightRole::Embedding}) {
    double rest = count_in_role(weights, role);
    for (const StoredWeights& part : parts) rest -= part.role == role ? part.count : 0;
    parts.push_back({role, plain, rest, rest * type_of(plain).bytes});
  }
  std::erase_if(parts, [](const StoredWeights& part) { return part.count < 1; });
  return parts;
}

FileComparison compare_with_files(const Model& model) {
  // An index is this close to two bytes a weight if it was written before the weights were quantized.
  constexpr double unquantized_tolerance = 0.05;
  Model as_stored = model;
  as_stored.weights = model.checkpoint.storage;
  FileComparison result;
  for (const StoredWeights& part : stored_weights(as_stored)) result.counted_bytes += part.bytes;
  const double file_bytes = model.checkpoint.file_bytes;
  if (file_bytes == 0) return result;
  const double unquantized = 2 * count_weights(model.shape).total();
  result.is_stale = std::abs((file_bytes / unquantized) - 1) < unquantized_tolerance &&
                    result.counted_bytes < 0.6 * unquantized;
  if (!result.is_stale) result.factor = file_bytes / result.counted_bytes;
  return result;
}

double mean_positions(double limit, double from, double to) {
  if (limit == 0) return (from + to) / 2;
  if (to <= from) return std::min(from, limit);
  const double edge = std::clamp(limit, from, to);
  return (((edge - from) * (edge + from) / 2) + ((to - edge) * limit)) / (to - from);
}

CacheSize cache_size(const Model& model) {
  CacheSize size;
  for (const LayerGroup& group : layers_of(model.shape)) {
    const double layers = group.count * passes_of(model.shape);
    size.token_bytes += layers * (1 - group.borrows_cache) * position_bytes(group, model.kv);
    size.state_bytes += layers * group.state_bytes;
  }
  return size;
}

TrainingCost training_cost(const ModelShape& s, double sequence_length) {
  const WeightCounts weights = count_weights(s);
  double attention = 0;
  for (const LayerGroup& group : layers_of(s)) {
    const double positions = mean_positions(read_limit(group), sequence_length, sequence_length);
    attention += group.count * ((group.prefill_flops * positions) + group.state_flops);
  }
  return {.weight_flops = 6 * ((passes_of(s) * (weights.dense + weights.active_experts)) + weights.head),
          .attention_flops = 3 * passes_of(s) * attention};
}

}  // namespace gpusol
