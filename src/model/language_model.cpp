#include "model/language_model.hpp"

#include <algorithm>

namespace gpusol {
namespace {

bool is_possible_outline(const ModelShape& s) {
  return std::min({s.heads, s.kv_heads, s.head_size, s.mlp_matrices}) >= 1 &&
         std::max(s.expert_layers, s.window_layers) <= s.layers && (s.window_layers == 0 || s.window >= 1) &&
         (s.expert_layers == s.layers || s.mlp_width >= 1) && (s.kv_rank == 0 || s.value_size >= 1) &&
         (s.expert_layers == 0 ||
          (s.experts_per_token >= 1 && s.experts_per_token <= s.experts && s.expert_width >= 1));
}

bool is_possible_group(const LayerGroup& group) {
  const auto is_size = [&](const auto& entry) {
    return group.*entry.second >= 0 && group.*entry.second <= 1e15;
  };
  return std::ranges::all_of(layer_fields, is_size) && group.count >= 1 && group.borrows_cache <= 1 &&
         group.active_weights <= group.weights &&
         (group.kv_values + group.kv_bytes == 0 || group.kv_heads >= 1);
}

bool keeps_anything(const LayerGroup& group) {
  return group.borrows_cache == 0 && group.kv_values + group.kv_bytes + group.state_bytes >= 1;
}

LayerGroup outlined_attention(const ModelShape& s) {
  if (s.kv_rank == 0) {
    return {.weights = 2 * s.hidden * s.head_size * (s.heads + s.kv_heads),
            .heads = s.heads,
            .kv_heads = s.kv_heads,
            .kv_values = 2 * s.kv_heads * s.head_size,
            .decode_flops = 4 * s.heads * s.head_size,
            .prefill_flops = 4 * s.heads * s.head_size};
  }
  const double queries = s.heads * (s.nope_size + s.rope_size);
  return {.kind = LayerKind::LatentAttention,
          .weights = (s.q_rank > 0 ? s.q_rank * (s.hidden + queries) : s.hidden * queries) +
                     (s.hidden * (s.kv_rank + s.rope_size)) +
                     (s.kv_rank * s.heads * (s.nope_size + s.value_size)) +
                     (s.heads * s.value_size * s.hidden),
          .heads = s.heads,
          .kv_heads = 1,
          .kv_values = s.kv_rank + s.rope_size,
          .decode_flops = 2 * s.heads * ((2 * s.kv_rank) + s.rope_size),
          .prefill_flops = 2 * (queries + (s.heads * s.value_size))};
}

}  // namespace

std::optional<Storage> storage_named(std::string_view name) {
  if (const auto* own = std::ranges::find(storage_types, name, &StorageType::name);
      own != storage_types.end())
    return static_cast<Storage>(own - storage_types.begin());
  constexpr auto beginnings = std::to_array<std::pair<std::string_view, Storage>>({
      {"fp16", Storage::Bf16},
      {"float16", Storage::Bf16},
      {"bfloat16", Storage::Bf16},
      {"half", Storage::Bf16},
      {"float32", Storage::Fp32},
      {"fp8", Storage::Fp8},
      {"fp4", Storage::Nvfp4},
      {"awq", Storage::Int4},
      {"gptq", Storage::Int4},
      {"w4a16_nvfp4", Storage::Nvfp4a16},
      {"w4a16", Storage::Int4},
      {"w4a8", Storage::W4a8},
      {"w8a8", Storage::Int8},
  });
  const auto* other =
      std::ranges::find_if(beginnings, [&](const auto& entry) { return name.starts_with(entry.first); });
  return other != beginnings.end() ? std::optional{other->second} : std::nullopt;
}

bool is_possible(const ModelShape& s) {
  const auto is_size = [&](const ShapeField& entry) { return s.*entry.field >= 0 && s.*entry.field <= 1e9; };
  if (!std::ranges::all_of(shape_fields, is_size) ||
      std::min({s.hidden, s.layers, s.vocabulary, s.embeddings}) < 1)
    return false;
  return s.groups.empty() ? is_possible_outline(s)
                          : std::ranges::all_of(s.groups, is_possible_group) &&
                                std::ranges::any_of(s.groups, keeps_anything);
}

LayerGroups layers_of(const ModelShape& s) {
  if (!s.groups.empty()) return s.groups;
  LayerGroups groups;
  const auto add = [&](double count, LayerGroup layer, double active_share = 1) {
    layer.count = count;
    layer.weights *= count;
    layer.active_weights = layer.weights * active_share;
    if (count > 0) groups.add(layer);
  };
  const auto mlp = [&](double width) { return s.mlp_matrices * s.hidden * width; };
  LayerGroup attention = outlined_attention(s);
  add(s.layers - s.window_layers, attention);
  attention.kind = LayerKind::SlidingAttention;
  attention.window = s.window;
  add(s.window_layers, attention);
  add(s.layers - s.expert_layers, {.kind = LayerKind::Mlp, .weights = mlp(s.mlp_width)});
  add(s.expert_layers, {.kind = LayerKind::Experts, .weights = s.experts * mlp(s.expert_width)},
      s.experts_per_token / std::max(1.0, s.experts));
  add(s.expert_layers,
      {.kind = LayerKind::SharedExperts, .weights = mlp(s.shared_expert_width) + (s.hidden * s.experts)});
  return groups;
}

}  // namespace gpusol
