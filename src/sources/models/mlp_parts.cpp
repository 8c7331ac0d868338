#include "base/strings.hpp"
#include "sources/models/layer_parts.hpp"

namespace gpusol {
namespace {

constexpr std::string_view width_keys = "intermediate_size ffn_hidden_size ffn_dim n_inner";
constexpr std::string_view expert_count_keys =
    "num_local_experts num_experts n_routed_experts moe_num_experts";

/// What checkpoints call the gate, the way up and the way down.
using MlpNames = std::array<std::string_view, 3>;

constexpr MlpNames dense_names{"gate_proj gate_up_proj w1", "up_proj gate_up_proj w3", "down_proj w2"};
constexpr MlpNames expert_names{"experts.0.gate_proj experts.gate_up_proj experts.0.w1",
                                "experts.0.up_proj experts.gate_up_proj experts.0.w3",
                                "experts.0.down_proj experts.down_proj experts.0.w2"};
constexpr MlpNames shared_names{
    "shared_experts.gate_proj shared_expert.gate_proj share_expert.gate_proj shared_experts.w1",
    "shared_experts.up_proj shared_expert.up_proj share_expert.up_proj shared_experts.w3",
    "shared_experts.down_proj shared_expert.down_proj share_expert.down_proj shared_experts.w2"};

std::vector<Matrix> mlp_matrices(const LayerReader& r, const MlpNames& names, double weights_of_each) {
  std::vector<Matrix> matrices{{names[1], weights_of_each}, {names[2], weights_of_each}};
  if (r.family.gates_mlp) matrices.push_back({names[0], weights_of_each});
  return matrices;
}

bool is_ernie(const LayerReader& r) { return r.type.starts_with("ernie"); }

// A list has an entry for each layer. ERNIE's has one for text and one for images.
Json setting_of(LayerReader& r, std::string_view names) {
  return r.keys.entry(names, is_ernie(r) ? 0 : r.layer).value_or(r.keys.find(names));
}

double expert_size(LayerReader& r, std::string_view names) {
  return r.keys.size_at(names, is_ernie(r) ? 0 : r.layer);
}

// For each of the ways in which configs choose the layers with experts, whether it has this layer.
bool has_experts(LayerReader& r) {
  ConfigKeys& keys = r.keys;
  const auto layer = static_cast<double>(r.layer);
  const Json frequency = keys.find("moe_layer_freq");
  const double first =
      number(
          setting_of(r, "first_k_dense_replace num_dense_layers moe_layer_start_index moe_layer_num_skipped"))
          .value_or(0);
  const double last = number(setting_of(r, "moe_layer_end_index")).value_or(-1);
  const double period = keys.size_or("decoder_sparse_step interleave_moe_layer_step moe_layer_interval", 1);
  const double jamba_period = keys.size_or("expert_layer_period", 1);
  const bool is_jambas = std::fmod(layer, jamba_period) == keys.size_or("expert_layer_offset", 0);
  const bool is_dense_only = keys.lists("mlp_only_layers", layer).value_or(false);
  const auto listed = keys.lists("moe_layers moe_layers_enum", layer);
  const std::string_view spelled = text(keys.find("moe_layers_enum"));
  const auto type = keys.entry("mlp_layer_types", r.layer);
  if (!keys.flag("enable_moe_block", true) || number(setting_of(r, expert_count_keys)).value_or(0) <= 1)
    return false;
  if (type) {
    if (!std::ranges::contains(split("dense sparse moe hash_moe", ' '), text(*type)))
      keys.refuse("it has MLPs of a kind that gpusol does not know (mlp_layer_types: {})", text(*type));
    return text(*type) != "dense";
  }
  if (listed) return *listed;
  if (!spelled.empty()) return std::ranges::contains(split(spelled, ','), std::optional{layer}, to_number);
  if (frequency.is_array()) return number(keys.entry("moe_layer_freq", r.layer).value_or(Json{})) == 1.0;
  return layer >= first && (last < 0 || layer <= last) && r.ends_period(period) && is_jambas &&
         !is_dense_only && std::fmod(layer, std::max(1.0, number(frequency).value_or(1))) == 0;
}

// LFM2 gives the width before the adjustments of Llama's first code.
double lfm2_width(LayerReader& r) {
  double width = r.keys.size("block_ff_dim intermediate_size");
  if (!r.keys.flag("block_auto_adjust_ff_dim", r.type == "lfm2")) return width;
  const double multiple = r.keys.size_or("block_multiple_of", 256);
  width = std::floor(std::floor(2 * width / 3) * r.keys.number_of("block_ffn_dim_multiplier").value_or(1));
  return multiple * std::ceil(width / multiple);
}

// ERNIE-VL has narrower experts for the tokens of images. They take room, and no text passes them.
void add_image_experts(LayerReader& r) {
  const Json counts = r.keys.find(expert_count_keys);
  const double experts = number(counts.is_array() ? counts.at(1) : counts).value_or(0);
  const double width = number(r.keys.find("moe_intermediate_size").at(1)).value_or(0);
  if (!is_ernie(r) || experts * width <= 0) return;
  r.parts.push_back({{.kind = LayerKind::Experts},
                     r.family.mlp_modules,
                     mlp_matrices(r, expert_names, experts * r.shape.hidden * width),
                     0});
  r.parts.back().matrices.push_back({"", experts * r.shape.hidden});
}

}  // namespace

double dense_mlp_width(LayerReader& r) {
  if (r.type.starts_with("lfm2")) return lfm2_width(r);
  if (const double own = r.keys.size_or("intermediate_size_mlp dense_intermediate_size", 0); own > 0)
    return own;
  if (r.type == "granitemoehybrid") return r.keys.size("shared_intermediate_size");
  // The oldest families leave out a width that is four times the model's.
  if (contains_any_of(r.type, "gpt2 gptj gpt_bigcode bloom") || r.type == "falcon")
    return r.keys.size_or(width_keys, 4 * r.shape.hidden);
  const double width = r.keys.size_at(width_keys, r.layer);
  if (r.type == "qwen") return width / 2;  // The first Qwen counts its gate in the width.
  const bool borrows_cache =
      static_cast<double>(r.layer) >= r.shape.layers - r.keys.size_or("num_kv_shared_layers", 0);
  return r.keys.flag("use_double_wide_mlp") && borrows_cache ? 2 * width : width;
}

void add_mlp(LayerReader& r, double width) {
  r.shape.mlp_width = width;
  r.parts.push_back(
      {{.kind = LayerKind::Mlp}, r.family.mlp_modules, mlp_matrices(r, dense_names, r.shape.hidden * width)});
}

void add_experts(LayerReader& r) {
  ModelShape& s = r.shape;
  ConfigKeys& keys = r.keys;
  ++s.expert_layers;
  s.experts = expert_size(r, expert_count_keys);
  s.experts_per_token = expert_size(
      r,
      "num_experts_per_tok experts_per_token num_experts_per_token top_k_experts moe_k moe_topk moe_top_k");
  s.expert_width = expert_size(
      r, "moe_intermediate_size expert_intermediate_size expert_ffn_hidden_size intermediate_size");
  const double shared =
      number(setting_of(r, "n_shared_experts num_shared_experts moe_num_shared_experts num_shared_expert"))
          .value_or(0);
  // Bailing's is the width of each shared expert, and the others' that of all.
  s.shared_expert_width =
      keys.number_of(
              "shared_expert_intermediate_size shared_intermediate_size moe_shared_expert_intermediate_size "
              "share_expert_dim share_expert_dims")
          .times(r.type.starts_with("bailing") ? shared : 1)
          .value_or(shared * s.expert_width);
  // LongCat can send a token to experts that do nothing.
  const double choices = s.experts + keys.size_or("zero_expert_num", 0);
  // The experts of Nemotron 3 and Kimi K3 can work on a narrower copy of the token.
  const double latent = keys.size_or("moe_latent_size routed_expert_hidden_size", 0);
  if (s.experts_per_token > choices || s.shared_expert_width < 0)
    keys.refuse(
        "the sizes of its experts contradict each other. Check it against the model's own config.json");

  const bool stands_beside_mlp = keys.flag("enable_moe_block");
  const bool is_step = r.type.starts_with("step3");
  const std::string_view modules = is_step ? "moe moe.experts.0" : r.family.mlp_modules;
  r.parts.push_back({{.kind = LayerKind::Experts},
                     stands_beside_mlp ? ". moe" : modules,
                     mlp_matrices(r, is_step ? dense_names : expert_names,
                                  s.experts * (latent > 0 ? latent : s.hidden) * s.expert_width),
                     s.experts_per_token / choices});
  add_image_experts(r);
  r.parts.push_back({{.kind = LayerKind::SharedExperts},
                     is_step ? ". mlp" : r.family.mlp_modules,
                     mlp_matrices(r, shared_names, s.hidden * s.shared_expert_width)});
  r.parts.back().matrices.append_range(
      std::array<Matrix, 3>{{{"", s.hidden * choices},
                             {"fc1_latent_proj routed_expert_down_proj", s.hidden * latent},
                             {"fc2_latent_proj routed_expert_up_proj", s.hidden * latent}}});
}

void add_feed_forward(LayerReader& r) {
  const bool with_experts = has_experts(r);
  if (!with_experts || r.keys.flag("enable_moe_block")) add_mlp(r, dense_mlp_width(r));
  if (with_experts) add_experts(r);
}

}  // namespace gpusol
