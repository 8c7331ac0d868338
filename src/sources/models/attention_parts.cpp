#include "base/strings.hpp"
#include "sources/models/layer_parts.hpp"

namespace gpusol {
namespace {

constexpr std::string_view head_keys = "num_attention_heads n_head n_heads";
constexpr std::string_view window_keys = "sliding_window sliding_window_size attention_chunk_size";

// Servers keep the keys of DeepSeek's indexer in FP8, with a scale of four bytes.
constexpr double index_scale_bytes = 4;

struct Heads {
  double queries, keys, size, value_size;
};

double kv_heads_of(ConfigKeys& keys, double heads) {
  const double falcons = keys.size_or("num_kv_heads", heads);
  const bool is_newer_falcon = keys.flag("new_decoder_architecture");
  const double fallback = keys.flag("multi_query") && !is_newer_falcon ? 1 : falcons;
  return keys.size_or("num_key_value_heads multi_query_group_num num_attention_groups", fallback);
}

// transformers writes what differs between layers under their numbers, with zeros in front.
void apply_layer_overrides(LayerReader& r, Heads& heads) {
  for_each_member(r.keys.find("per_layer_config"), [&](std::string_view layer, const Json& overrides) {
    if (to_integer<std::size_t>(layer) != r.layer) return;
    for_each_member(overrides, [&](std::string_view key, const Json& value) {
      const double size = std::clamp(number(value).value_or(1), 1.0, 1e8);
      if (key == "head_dim") {
        heads.size = heads.value_size = size;
      } else if (key == "num_key_value_heads" || key == "num_attention_heads") {
        (key == "num_attention_heads" ? heads.queries : heads.keys) = size;
      } else {
        r.keys.refuse("its layers differ in a way that gpusol does not know (per_layer_config: {})", key);
      }
    });
  });
}

Heads heads_of(LayerReader& r, bool slides) {
  ConfigKeys& keys = r.keys;
  Heads usual{.queries = keys.size(head_keys)};
  usual.keys = kv_heads_of(keys, usual.queries);
  usual.size =
      keys.size_or("head_dim attention_head_dim kv_channels", std::floor(r.shape.hidden / usual.queries));
  const double own_value_size = keys.size_or("v_head_dim", 0);
  r.shape.heads = usual.queries;
  r.shape.kv_heads = usual.keys;
  r.shape.head_size = usual.size;

  const Heads sliding{
      keys.size_or(
          "swa_num_attention_heads num_sliding_attention_heads attention_other_setting.num_attention_heads",
          usual.queries),
      keys.size_or("swa_num_key_value_heads attention_other_setting.num_attention_groups",
                   usual.keys * (r.type.starts_with("mimo_v2") ? 2 : 1)),
      keys.size_or("swa_head_dim attention_other_setting.head_dim attention_other_setting.true_head_dim",
                   usual.size),
      keys.size_or("swa_v_head_dim", own_value_size)};
  const double global_keys = keys.size_or("num_global_key_value_heads", usual.keys);
  const Heads global{usual.queries, keys.flag("attention_k_eq_v") ? global_keys : usual.keys,
                     keys.size_or("global_head_dim", usual.size), own_value_size};
  Heads heads = slides ? sliding : global;
  if (heads.value_size == 0) heads.value_size = heads.size;
  if (keys.find("num_attention_heads_per_layer").is_array())
    heads.queries = keys.size_at("num_attention_heads_per_layer", r.layer);
  apply_layer_overrides(r, heads);
  return heads;
}

void add_output_gate(LayerReader& r, LayerPart& part, double heads, double value_size) {
  const Json gating = r.keys.find("gating use_head_wise_attn_gate");
  if (r.keys.flag("attn_output_gate attention_output_gate mla_use_output_gate") ||
      text(gating).contains("element")) {
    // Qwen keeps the gate in the matrix of the queries.
    part.matrices.push_back(
        {r.type.starts_with("qwen") ? "q_proj" : "gate_proj g_proj", r.shape.hidden * heads * value_size});
  } else if (value_or(gating, false) || text(gating).contains("head")) {
    part.matrices.push_back({"g_proj", r.shape.hidden * heads});
  } else if (gating.is_string()) {
    r.keys.refuse("its attention has a gate that gpusol does not know (gating: {})", text(gating));
  }
}

LayerPart grouped_attention(LayerReader& r, const Heads& heads, bool slides) {
  const double hidden = r.shape.hidden;
  const double flops = 2 * heads.queries * (heads.size + heads.value_size);
  const bool borrows =
      static_cast<double>(r.layer) >= r.shape.layers - r.keys.size_or("num_kv_shared_layers", 0);
  LayerPart part{{.kind = slides ? LayerKind::SlidingAttention : LayerKind::FullAttention,
                  .heads = heads.queries,
                  .kv_heads = heads.keys,
                  .kv_values = heads.keys * (heads.size + heads.value_size),
                  .borrows_cache = borrows ? 1.0 : 0.0,
                  .window = slides ? r.keys.size(window_keys) : 0,
                  .decode_flops = flops,
                  .prefill_flops = flops},
                 r.family.attention_modules,
                 {{"q_proj qkv_proj query_key_value", hidden * heads.queries * heads.size},
                  {"o_proj out_proj dense", hidden * heads.queries * heads.value_size}}};
  if (!borrows)
    part.matrices.push_back({"k_proj qkv_proj query_key_value", hidden * heads.keys * heads.size});
  // Gemma 4's global layers make keys and values with one matrix, but norm them differently, and so keep
  // both.
  if (!borrows && (slides || !r.keys.flag("attention_k_eq_v")))
    part.matrices.push_back({"v_proj qkv_proj query_key_value", hidden * heads.keys * heads.value_size});
  add_output_gate(r, part, heads.queries, heads.value_size);
  return part;
}

// MiniMax-M3 scores blocks of positions with one small key for each position.
void add_block_indexer(LayerReader& r) {
  ConfigKeys& keys = r.keys;
  const bool is_on = keys.flag("sparse_attention_config.use_sparse_attention");
  const auto listed = keys.entry("sparse_attention_config.sparse_attention_freq", r.layer);
  const auto type = keys.entry("layer_types", r.layer);
  const double heads = keys.size_or("sparse_attention_config.sparse_num_index_heads index_n_heads", 4);
  const double size = keys.size_or("sparse_attention_config.sparse_index_dim index_head_dim", 128);
  const double selected = keys.size_or("sparse_attention_config.sparse_topk_blocks index_topk_blocks", 16) *
                          keys.size_or("sparse_attention_config.sparse_block_size index_block_size", 128);
  keys.find("sparse_attention_config.sparse_local_block index_local_blocks");  // They are among the selected.
  if (const bool by_list = listed ? number(*listed) == 1.0 : is_on;
      !(type ? text(*type).contains("sparse") : by_list))
    return;
  r.parts.back().group.kind = LayerKind::SparseAttention;
  r.parts.back().group.selected = selected;
  r.parts.push_back({{.kind = LayerKind::Indexer,
                      .kv_heads = 1,
                      .kv_values = size,
                      .decode_flops = 2 * heads * size,
                      .prefill_flops = 2 * heads * size},
                     r.family.attention_modules,
                     {{"indexer.q_proj index_q_proj", r.shape.hidden * heads * size},
                      {"indexer.k_proj index_k_proj", r.shape.hidden * size}}});
}

// GLM-5.2 lets layers take over the choice of an earlier one.
bool has_own_indexer(LayerReader& r) {
  const std::string_view pattern = text(r.keys.find("index_topk_pattern"));
  const double period = r.keys.size_or("index_topk_freq", 1);
  const double offset = r.keys.number_of("index_skip_topk_offset").value_or(2);
  if (const auto type = r.keys.entry("indexer_types index_topk_pattern", r.layer))
    return text(*type) == "full";
  if (r.layer < pattern.size()) return pattern[r.layer] == 'F';
  return std::fmod(std::max(static_cast<double>(r.layer) - offset + 1, 0.0), period) == 0;
}

LayerPart token_indexer(LayerReader& r, double q_rank, double tokens_per_key) {
  const double heads = r.keys.size("index_n_heads");
  const double size = r.keys.size("index_head_dim");
  return {{.kind = LayerKind::Indexer,
           .kv_heads = 1,
           .kv_bytes = (size + index_scale_bytes) / tokens_per_key,
           .decode_flops = 2 * heads * size / tokens_per_key,
           .prefill_flops = 2 * heads * size / tokens_per_key},
          r.family.attention_modules,
          {{"indexer.wq_b", q_rank * heads * size}, {"", r.shape.hidden * heads}}};
}

void add_latent_attention(LayerReader& r) {
  ModelShape& s = r.shape;
  ConfigKeys& keys = r.keys;
  s.heads = keys.size(head_keys);
  s.kv_heads = kv_heads_of(keys, s.heads);
  s.q_rank = keys.size_or("q_lora_rank", 0);
  s.nope_size = keys.size("qk_nope_head_dim");
  s.rope_size = keys.size_or("qk_rope_head_dim", 0);
  s.value_size = keys.size("v_head_dim");
  s.head_size = std::max(1.0, keys.size_or("head_dim qk_head_dim", std::floor(s.hidden / s.heads)));
  const double queries = s.heads * (s.nope_size + s.rope_size);
  LayerPart part{{.kind = LayerKind::LatentAttention,
                  .heads = s.heads,
                  .kv_heads = 1,
                  .kv_values = s.kv_rank + s.rope_size,
                  .selected = keys.size_or("index_topk", 0),
                  .decode_flops = 2 * s.heads * ((2 * s.kv_rank) + s.rope_size),
                  .prefill_flops = 2 * (queries + (s.heads * s.value_size))},
                 r.family.attention_modules,
                 {{"q_a_proj", s.hidden * s.q_rank},
                  {s.q_rank > 0 ? "q_b_proj" : "q_proj", (s.q_rank > 0 ? s.q_rank : s.hidden) * queries},
                  {"kv_a_proj_with_mqa", s.hidden * (s.kv_rank + s.rope_size)},
                  {"kv_b_proj", s.kv_rank * s.heads * (s.nope_size + s.value_size)},
                  {"o_proj dense", s.heads * s.value_size * s.hidden}}};
  add_output_gate(r, part, s.heads, s.value_size);
  const bool is_sparse = part.group.selected > 0;
  if (is_sparse) part.group.kind = LayerKind::SparseAttention;
  r.parts.push_back(std::move(part));
  if (!is_sparse || !has_own_indexer(r)) return;
  r.parts.push_back(token_indexer(r, s.q_rank, 1));
  r.parts.back().matrices.push_back({"indexer.wk", s.hidden * keys.size("index_head_dim")});
}

// The tokens that one cached position stands for, or 0 for a layer with only its window.
double compression_of(LayerReader& r) {
  const Json rates = r.keys.find("compress_rates");
  const auto listed = r.keys.entry("compress_ratios", r.layer);
  const auto type = r.keys.entry("layer_types", r.layer);
  Reading tokens;
  if (type) tokens = number(rates[text(*type)]).value_or(text(*type) == "sliding_attention" ? 0 : -1);
  if (listed) tokens = number(*listed);
  if (tokens == 0.0 || tokens == 4.0 || tokens == 128.0) return *tokens;
  r.keys.refuse("it compresses its cache in a way that gpusol does not know (compress_ratios)");
  return 0;
}

}  // namespace

void add_attention(LayerReader& r, bool slides) {
  r.shape.kv_rank = r.keys.size_or("kv_lora_rank", 0) * (r.keys.flag("use_mla", true) ? 1 : 0);
  if (r.shape.kv_rank > 0) {
    if (slides)
      r.keys.refuse("it has latent attention with a window, which gpusol does not know (sliding_window)");
    add_latent_attention(r);
    return;
  }
  r.parts.push_back(grouped_attention(r, heads_of(r, slides), slides));
  if (r.type.starts_with("minimax_m3")) add_block_indexer(r);
  if (!slides) return;
  r.shape.window = r.keys.size(window_keys);
  ++r.shape.window_layers;
}

void add_grouped_attention(LayerReader& r, double kv_heads) {
  Heads heads = heads_of(r, false);
  heads.keys = r.shape.kv_heads = kv_heads;
  r.parts.push_back(grouped_attention(r, heads, false));
}

// One head serves as key and as value. Every layer keeps a short window, and most keep all positions
// compressed.
void add_compressed_attention(LayerReader& r) {
  ModelShape& s = r.shape;
  s.heads = r.keys.size(head_keys);
  s.kv_heads = r.keys.size("num_key_value_heads");
  s.head_size = r.keys.size("head_dim");
  s.q_rank = r.keys.size("q_lora_rank");
  s.window = r.keys.size(window_keys);
  ++s.window_layers;
  const double output_rank = r.keys.size("o_lora_rank");
  const double flops = 4 * s.heads * s.head_size;
  r.parts.push_back({{.kind = LayerKind::SlidingAttention,
                      .heads = s.heads,
                      .kv_heads = 1,
                      .kv_values = s.head_size,
                      .window = s.window,
                      .decode_flops = flops,
                      .prefill_flops = flops},
                     r.family.attention_modules,
                     {{"wq_a q_a_proj fused_wqa_wkv", s.hidden * s.q_rank},
                      {"wq_b q_b_proj", s.q_rank * s.heads * s.head_size},
                      {"wkv kv_proj fused_wqa_wkv", s.hidden * s.head_size},
                      {"wo_a o_a_proj", s.heads * s.head_size * output_rank},
                      {"wo_b o_b_proj", r.keys.size("o_groups") * output_rank * s.hidden}}});
  const double selected = r.keys.size("index_topk");
  const double tokens = compression_of(r);
  if (tokens == 0) return;
  // The light compression has windows that overlap, which doubles its matrices, and an indexer.
  const bool is_light = tokens == 4;
  r.parts.push_back({{.kind = LayerKind::CompressedAttention,
                      .kv_heads = 1,
                      .kv_values = s.head_size / tokens,
                      .selected = is_light ? selected * tokens : 0,
                      .decode_flops = flops / tokens,
                      .prefill_flops = flops / tokens},
                     r.family.attention_modules,
                     {{"", (is_light ? 4 : 2) * s.hidden * s.head_size}}});
  if (!is_light) return;
  r.parts.push_back(token_indexer(r, s.q_rank, tokens));
  r.parts.back().matrices.push_back({"", 4 * s.hidden * r.keys.size("index_head_dim")});
}

}  // namespace gpusol
