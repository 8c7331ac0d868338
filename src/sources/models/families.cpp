#include "sources/models/families.hpp"

#include "base/strings.hpp"
#include "base/suggestion.hpp"

namespace gpusol {
namespace {

// tests/e2e/test_model_families.py compares these with the models that transformers builds.
constexpr auto families = std::to_array<Family>({
    // Dense.
    {"llama mistral ministral ministral3 granite granite_swa olmo olmo2 phi3 stablelm cwm helium "
     "hyperclovax"},
    {"qwen2 qwen2_vl qwen2_5_vl qwen2_5_omni", R"({"use_sliding_window":false})"},
    {"qwen3 qwen3_vl", R"({"use_sliding_window":false,"head_dim":128})"},
    {"smollm3", R"({"use_sliding_window":false,"tie_word_embeddings":true})"},
    {"glm glm4 glm4v seed_oss", R"({"head_dim":128})"},
    {"ernie4_5", R"({"head_dim":128,"tie_word_embeddings":true})"},
    {"olmo3 exaone4", R"({"sliding_window_pattern":4})"},
    {"cohere minicpm3 youtu", R"({"tie_word_embeddings":true})"},
    {.types = "cohere2",
     .defaults = R"({"tie_word_embeddings":true,"sliding_window":4096,"sliding_window_pattern":4})",
     .ignored_keys = "layer_switch order_of_interleaved"},
    {"gemma", R"({"tie_word_embeddings":true,"head_dim":256})"},
    {"gemma2 vaultgemma",
     R"({"tie_word_embeddings":true,"num_attention_heads":8,"num_key_value_heads":4,"head_dim":256,
         "vocab_size":256000,"sliding_window":4096,"sliding_window_pattern":2})"},
    {"gemma3",
     R"({"tie_word_embeddings":true,"num_attention_heads":8,"num_key_value_heads":4,"head_dim":256,
         "vocab_size":262208,"sliding_window":4096,"sliding_window_pattern":6,"max_position_embeddings":131072})"},
    {"gemma4 gemma4_unified",
     R"({"tie_word_embeddings":true,"head_dim":256,"global_head_dim":512,"sliding_window_pattern":6,
         "enable_moe_block":false})"},
    {.types = "ouro", .ignored_keys = "early_exit"},
    {.types = "nemotron-nas", .plan = LayerPlan::Searched},

    // Dense, with two matrices in an MLP.
    {.types = "apertus arcee jais2 nemotron phi", .gates_mlp = false},
    {.types = "gpt_neox", .gates_mlp = false, .attention_modules = "attention"},
    {.types = "starcoder2", .defaults = R"({"tie_word_embeddings":true})", .gates_mlp = false},
    {.types = "gptj", .gates_mlp = false, .attention_modules = "attn"},
    {.types = "opt", .defaults = R"({"tie_word_embeddings":true})", .gates_mlp = false},
    {.types = "gpt2 gpt_bigcode",
     .defaults = R"({"tie_word_embeddings":true})",
     .gates_mlp = false,
     .attention_modules = "attn"},
    {.types = "falcon bloom",
     .defaults = R"({"tie_word_embeddings":true})",
     .gates_mlp = false,
     .attention_modules = "self_attention"},

    // With experts.
    {.types = "mixtral phimoe granitemoe granitemoeshared", .mlp_modules = "block_sparse_moe mlp shared_mlp"},
    {.types = "minimax_m2", .mlp_modules = "block_sparse_moe mlp", .ignored_keys = "mlp_intermediate_size"},
    {"olmoe flex_olmo mellum solar_open dots1 deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 axk1 mistral4 "
     "glm4_moe "
     "glm4v_moe glm_moe_dsa"},
    {"qwen2_moe qwen3_moe qwen3_vl_moe qwen3_omni_moe", R"({"use_sliding_window":false})"},
    {"glm4_moe_lite hy_v3", R"({"first_k_dense_replace":1})"},
    {.types = "hy_v4",
     .defaults = R"({"first_k_dense_replace":1,"attn_output_gate":true})",
     .ignored_keys = "hc_"},
    {"gpt_oss", R"({"head_dim":64,"sliding_window":128,"sliding_window_pattern":2})"},
    {.types = "llama4",
     .defaults =
         R"({"head_dim":128,"attention_chunk_size":8192,"sliding_window_pattern":4,"n_shared_experts":1})",
     .mlp_modules = "feed_forward"},
    {.types = "ernie4_5_moe ernie4_5_moe_vl ernie4_5_vl_moe",
     .defaults = R"({"tie_word_embeddings":true,"moe_layer_start_index":1})",
     .ignored_keys = "moe_gate moe_capacity moe_use moe_multimodal"},
    {"exaone_moe", R"({"sliding_window_pattern":4,"first_k_dense_replace":1})"},
    {"afmoe", R"({"attn_output_gate":true,"global_attn_every_n_layers":4})"},
    {"laguna", R"({"gating":true,"first_k_dense_replace":1})"},
    {"mimo_v2_flash mimo_v2", R"({"first_k_dense_replace":1})"},
    {.types = "step3p5 step3p7",
     .defaults = R"({"use_head_wise_attn_gate":true,"first_k_dense_replace":3})",
     .ignored_keys = "attention_type use_moe moe_every moe_layer_offset yarn_only need_fp32"},
    {.types = "minimax_m3 minimax_m3_vl",
     .mlp_modules = "block_sparse_moe mlp",
     .ignored_keys = "sparse_disable_index_value sparse_init sparse_score"},
    {.types = "hunyuan_v1_dense", .ignored_keys = "cla_share dense_list"},
    {.types = "hunyuan_v1_moe",
     .defaults = R"({"num_shared_expert":1})",
     .ignored_keys = "use_mixed_mlp_moe cla_share dense_list"},
    {.types = "bailing_moe", .attention_modules = "attention"},
    {.types = "longcat_flash", .plan = LayerPlan::TwoPerExperts, .ignored_keys = "zero_expert_type"},
    {.types = "deepseek_v4",
     .plan = LayerPlan::Compressed,
     .attention_modules = "attn self_attn",
     .mlp_modules = "ffn mlp",
     .ignored_keys = "hc_ num_hash_layers qk_nope"},

    // With layers that keep a state of fixed size.
    {"qwen3_next qwen3_5 qwen3_5_moe",
     R"({"attn_output_gate":true,"head_dim":256,"full_attention_interval":4})", Recurrence::GatedDelta},
    {"olmo_hybrid", R"({"full_attention_interval":4})", Recurrence::GatedDelta},
    {.types = "kimi_linear",
     .defaults = R"({"first_k_dense_replace":1})",
     .recurrence = Recurrence::KimiDelta,
     .mlp_modules = "block_sparse_moe mlp",
     .ignored_keys = "kda_layers attn_res_block_size"},
    {.types = "minimax minimax_text_01 minimax_m1",
     .recurrence = Recurrence::Lightning,
     .mlp_modules = "block_sparse_moe mlp",
     .ignored_keys = "block_size"},
    {.types = "bailing_moe_linear", .recurrence = Recurrence::Lightning, .attention_modules = "attention"},
    {.types = "nemotron_h",
     .defaults = R"({"head_dim":128})",
     .recurrence = Recurrence::Mamba2,
     .plan = LayerPlan::OnePartEach,
     .gates_mlp = false,
     .attention_modules = "mixer",
     .mlp_modules = "mixer"},
    {.types = "bamba",
     .defaults = R"({"attn_layer_indices":[]})",
     .recurrence = Recurrence::Mamba2,
     .mlp_modules = "feed_forward"},
    {.types = "granitemoehybrid",
     .recurrence = Recurrence::Mamba2,
     .mlp_modules = "block_sparse_moe shared_mlp"},
    {.types = "falcon_h1",
     .recurrence = Recurrence::Mamba2,
     .plan = LayerPlan::SideBySide,
     .mlp_modules = "feed_forward",
     .ignored_keys = "mlp_expansion_factor"},
    {.types = "jamba", .recurrence = Recurrence::Mamba, .mlp_modules = "feed_forward"},
    {"mamba falcon_mamba", R"({"tie_word_embeddings":true})", Recurrence::Mamba, LayerPlan::OnlyRecurrent},
    {"mamba2", "{}", Recurrence::Mamba2, LayerPlan::OnlyRecurrent},
    {.types = "lfm2 lfm2_moe",
     .defaults = R"({"tie_word_embeddings":true})",
     .recurrence = Recurrence::ShortConvolution,
     .mlp_modules = "feed_forward",
     .ignored_keys = "block_ conv_dim num_heads"},
});

const Family* family_called(std::string_view name) {
  if (name.ends_with("_text")) name.remove_suffix(5);
  const std::string wanted = bare_name(name);
  const auto* found = std::ranges::find_if(families, [&](const Family& family) {
    return std::ranges::contains(split(family.types, ' '), wanted, bare_name);
  });
  return found != families.end() ? found : nullptr;
}

}  // namespace

const Family* find_family(std::string_view type, std::string_view architecture) {
  // Servers choose the modelling code by the architecture, whatever the type is called.
  const Family* by_type = family_called(type);
  return by_type != nullptr ? by_type
                            : family_called(architecture.substr(0, architecture.find("ForCausalLM")));
}

}  // namespace gpusol
