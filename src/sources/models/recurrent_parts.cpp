#include "sources/models/layer_parts.hpp"

namespace gpusol {
namespace {

constexpr std::string_view state_size_keys = "ssm_state_size mamba_d_state state_size";
constexpr std::string_view kernel_keys =
    "conv_kernel mamba_d_conv linear_conv_kernel_dim linear_attn_config.short_conv_kernel_size conv_L_cache";

struct State {
  double heads;
  double values;
  double convolved = 0;  ///< Channels, of which the last few tokens are kept in 16 bits.
  double value_bytes = 2;
};

LayerPart with_state(LayerReader& r, LayerKind kind, State state, std::string_view modules,
                     std::vector<Matrix> matrices) {
  const std::string_view type = text(r.keys.find("mamba_ssm_cache_dtype mamba_ssm_dtype"));
  if (const auto storage = storage_named(type)) state.value_bytes = type_of(*storage).bytes;
  const double kernel = state.convolved > 0 ? r.keys.size(kernel_keys) : 1;
  matrices.push_back({"", state.convolved * kernel});
  // A token decays each value of the state, adds to it, and reads it.
  return {{.kind = kind,
           .heads = state.heads,
           .state_bytes = (state.values * state.value_bytes) + (2 * state.convolved * (kernel - 1)),
           .state_flops = 5 * state.values},
          modules,
          std::move(matrices)};
}

LayerPart gated_delta(LayerReader& r) {
  const double hidden = r.shape.hidden;
  const double key_heads = r.keys.size("linear_num_key_heads");
  const double value_heads = r.keys.size("linear_num_value_heads");
  const double key_size = r.keys.size("linear_key_head_dim");
  const double values = value_heads * r.keys.size("linear_value_head_dim");
  const double channels = (2 * key_heads * key_size) + values;
  return with_state(r, LayerKind::LinearAttention, {key_heads, values * key_size, channels}, "linear_attn",
                    {{"in_proj_qkv in_proj_qkvz", hidden * channels},
                     {"in_proj_z in_proj_qkvz", hidden * values},
                     {"in_proj_a in_proj_b in_proj_ba", 2 * hidden * value_heads},
                     {"out_proj", values * hidden}});
}

LayerPart kimi_delta(LayerReader& r) {
  const double hidden = r.shape.hidden;
  const double heads = r.keys.size("linear_attn_config.num_heads linear_num_heads");
  const double size = r.keys.size("linear_attn_config.head_dim linear_head_dim");
  const double width = heads * size;
  const double low_rank = size * (hidden + width);
  const bool has_full_gate = r.keys.flag("linear_attn_config.use_full_rank_gate");
  return with_state(r, LayerKind::LinearAttention, {heads, width * size, 3 * width, 4}, "self_attn",
                    {{"q_proj k_proj v_proj", 3 * hidden * width},
                     {"f_a_proj f_b_proj b_proj", low_rank + (hidden * heads)},
                     {"g_proj g_a_proj g_b_proj", has_full_gate ? hidden * width : low_rank},
                     {"o_proj", width * hidden}});
}

// It has as many heads for keys and values as for queries, whatever the other layers have.
LayerPart lightning_attention(LayerReader& r) {
  const double hidden = r.shape.hidden;
  const double heads = r.keys.size("num_attention_heads");
  const double size = r.keys.size_or("head_dim", std::floor(hidden / heads));
  return with_state(r, LayerKind::LinearAttention, {heads, heads * size * size}, r.family.attention_modules,
                    {{"qkv_proj query_key_value", 3 * hidden * heads * size},
                     {"output_gate g_proj", hidden * heads * size},
                     {"out_proj dense", heads * size * hidden}});
}

LayerPart first_mamba(LayerReader& r) {
  const double hidden = r.shape.hidden;
  const double expanded = hidden * r.keys.size("mamba_expand expand");
  const double inner = r.family.plan == LayerPlan::OnlyRecurrent
                           ? r.keys.size_or("intermediate_size d_inner", expanded)
                           : expanded;
  const double state = r.keys.size(state_size_keys);
  const double rank = r.keys.number_of("mamba_dt_rank time_step_rank").value_or(std::ceil(hidden / 16));
  return with_state(r, LayerKind::StateSpace, {0, inner * state, inner}, "mamba mixer",
                    {{"in_proj", 2 * hidden * inner},
                     {"x_proj", inner * (rank + (2 * state))},
                     {"dt_proj", rank * inner},
                     {"", inner * state},
                     {"out_proj", inner * hidden}});
}

LayerPart second_mamba(LayerReader& r) {
  const double hidden = r.shape.hidden;
  const bool is_alone = r.family.plan == LayerPlan::OnlyRecurrent;
  const double heads = r.keys.size(is_alone ? "num_heads" : "mamba_num_heads mamba_n_heads");
  const double expanded = r.keys.size_or("mamba_d_ssm", hidden * r.keys.size_or("mamba_expand expand", 2));
  const std::string_view head_width_keys = is_alone ? "head_dim" : "mamba_head_dim mamba_d_head";
  // Nemotron goes by the heads, whatever its `expand` says.
  const double inner = r.keys.number_of(head_width_keys) ? r.keys.size(head_width_keys) * heads : expanded;
  const double state = r.keys.size(state_size_keys);
  const double channels = inner + (2 * r.keys.size("n_groups mamba_n_groups") * state);
  return with_state(r, LayerKind::StateSpace, {heads, inner * state, channels}, "mamba mixer",
                    {{"in_proj", hidden * (inner + channels + heads)}, {"out_proj", inner * hidden}});
}

LayerPart short_convolution(LayerReader& r) {
  const double hidden = r.shape.hidden;
  return with_state(r, LayerKind::Convolution, {0, 0, hidden}, "conv",
                    {{"in_proj", 3 * hidden * hidden}, {"out_proj", hidden * hidden}});
}

}  // namespace

void add_recurrence(LayerReader& r) {
  constexpr std::array readers{gated_delta, kimi_delta,   lightning_attention,
                               first_mamba, second_mamba, short_convolution};
  r.parts.push_back(readers.at(static_cast<std::size_t>(r.family.recurrence) - 1)(r));
}

}  // namespace gpusol
