#include "sources/models/unknown_keys.hpp"

#include "base/strings.hpp"

// The lists in this file hold parts of the names of keys.
namespace gpusol {
namespace {

constexpr std::string_view of_recurrence =
    "mamba ssm_ state_size conv_ linear_ lru_ rwkv hybrid_ attention_hidden_size";

// These count whatever else the key's name has in it.
constexpr auto foreign_structures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"index_top sparse_attention sparse_config blocksparse indexer_budget kpool", "it has sparse attention"},
    {"block_configs per_layer cross_attention_layers cross_attention_freq use_cla altup laurel",
     "its layers differ from each other"},
    {"residual_moe parallel_attn_mlp_res", "a dense layer runs beside its experts"},
    {"ngram_vocab engram ple_layer ple_embed", "it has tables of n-grams"},
    {"loop recurr num_cycles", "its layers run several times"},
});

// Towers for images and sound, and layers that predict further tokens, are not counted.
constexpr std::string_view of_other_parts =
    "mtp nextn vision visual audio image img video mm_ vit_ anyres media patch spatial temporal pixel "
    "modality projector";

// What adds no matrix and no cache to the language model.
constexpr std::string_view of_no_size =
    "_token token_ tokenizer eps dropout pdrop rope rotary init bias scal multiplier softcap loss jitter "
    "norm cache "
    "version dtype auto_map architectures name label length seq_len position pretraining_tp temperature beam "
    "penalty "
    "chunk_size org_vocab padded_vocab "
    "n_group topk_ expert_group limited_groups scor time_step limit theta alpha beta ep_size logit output_ "
    "mup "
    "dim_model_base clip flash _act activation ngram_size task_specific words_ids summary_ overlap router "
    "routing "
    "sinkhorn quantization compression_config freq_allocation";

// Keys that a family reads only in some of its layers or models.
constexpr std::string_view restated =
    "intermediate_size intermediate_size_mlp dense_intermediate_size num_attention_heads num_key_value_heads "
    "head_dim sliding_window max_window_layers "
    "moe_topk num_experts_per_tok top_k_experts expert_hidden_dim d_model expand";

constexpr std::string_view of_sizes = "size dim rank layer head expert width window moe factor ratio pattern";
constexpr std::string_view of_switches = "gate gating share sparse latent parallel_mlp value_residual diff";

bool is_size(const Json& value) {
  return value.is_array() || value.is_object() || (value.is_int64() && number(value).value_or(0) >= 2);
}

bool may_change_size(std::string_view key, const Json& value, const Family& family, const ModelShape& shape) {
  if (contains_any_of(key, of_no_size) && !key.contains("per_token")) return false;
  const bool is_restated = std::ranges::any_of(split(restated, ' '), [&](std::string_view name) {
    return key == name || (family.is_checked && shape.experts == 0 && key.ends_with(name));
  });
  if (is_restated && (family.is_checked || !contains_any_of(key, "expert moe"))) return false;
  if (value.is_bool())
    return contains_any_of(key, of_switches) && !contains_any_of(key, "use_gated_activation fp32");
  if (value.is_string()) return !family.is_checked && contains_any_of(key, "pattern layer gat");
  // The code of a checked family ignores most keys that it does not know, but makers do extend their
  // families.
  return is_size(value) && key != "top_k" && (!family.is_checked || contains_any_of(key, of_sizes));
}

}  // namespace

std::string unknown_structure(const ConfigKeys& keys, const Family& family, const ModelShape& shape) {
  std::vector<std::string_view> others;
  for (const auto& [key, value] : keys.unread()) {
    if (contains_any_of(key, family.ignored_keys) || contains_any_of(key, of_other_parts)) continue;
    if (key.starts_with("mamba") && family.recurrence != Recurrence::None) continue;
    if (contains_any_of(key, of_recurrence) && family.recurrence == Recurrence::None && !key.contains("norm"))
      return fmt::format("it has state-space or linear-attention layers that gpusol does not know ({})", key);
    for (const auto& [words, structure] : foreign_structures) {
      if (contains_any_of(key, words))
        return fmt::format("{}, in a way that gpusol does not know ({})", structure, key);
    }
    if (may_change_size(key, value, family, shape)) others.push_back(key);
  }
  if (others.empty()) return {};
  return fmt::format("it has a structure that gpusol does not know ({})",
                     fmt::join(others | std::views::take(6), ", "));
}

}  // namespace gpusol
