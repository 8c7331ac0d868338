#include "model/serving.hpp"

#include <algorithm>

namespace gpusol {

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
      {"w4a16", Storage::Int4},
      {"w4a8", Storage::W4a8},
      {"w8a8", Storage::Int8},
  });
  const auto* other =
      std::ranges::find_if(beginnings, [&](const auto& entry) { return name.starts_with(entry.first); });
  return other != beginnings.end() ? std::optional{other->second} : std::nullopt;
}

bool is_possible(const ModelShape& s) {
  const auto is_size = [&](const ShapeField& entry) { return s.*entry.field >= 0 && s.*entry.field <= 1e8; };
  const bool has_experts = s.expert_layers > 0;
  return std::ranges::all_of(shape_fields, is_size) &&
         std::min({s.hidden, s.layers, s.vocabulary, s.heads, s.kv_heads, s.head_size, s.mlp_matrices,
                   s.embeddings}) >= 1 &&
         std::max(s.expert_layers, s.window_layers) <= s.layers && (s.window_layers == 0 || s.window >= 1) &&
         (s.expert_layers == s.layers || s.mlp_width >= 1) && (s.kv_rank == 0 || s.value_size >= 1) &&
         (!has_experts ||
          (s.experts_per_token >= 1 && s.experts_per_token <= s.experts && s.expert_width >= 1));
}

}  // namespace gpusol
