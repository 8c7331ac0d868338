#include "sources/models/model_config.hpp"

#include "base/json_reader.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

/// The part of a config that describes the language model.
class Config {
 public:
  explicit Config(const Json& whole) : whole_{whole}, own_{whole} {
    for (const auto* key : {"text_config", "llm_config", "language_config"}) {
      if (whole[key].is_object()) own_ = whole[key];
    }
  }

  Json operator[](std::string_view key) const {
    const Json member = own_[key];
    return member.error() == simdjson::SUCCESS && !member.is_null() ? member : whole_[key];
  }

  /// The first of these that is a number.
  [[nodiscard]] Reading number_of(std::initializer_list<std::string_view> keys) const {
    Reading found;
    for (const auto key : keys) found = found.or_else(number(own_[key]));
    return found;
  }

  [[nodiscard]] std::string_view type() const { return text((*this)["model_type"]); }

  /// The first key that is in use and has one of these parts.
  [[nodiscard]] std::string_view key_with(std::initializer_list<std::string_view> parts) const {
    std::string_view found;
    for_each_member(own_, [&](std::string_view key, const Json& value) {
      const bool is_off = value.is_null() || number(value) == 0.0 || !value_or(value, true);
      if (found.empty() && !is_off &&
          std::ranges::any_of(parts, [&](auto part) { return key.contains(part); }))
        found = key;
    });
    return found;
  }

 private:
  Json whole_, own_;
};

// What transformers takes for keys that a config of that type leaves out.
struct TypeDefaults {
  std::string_view type;
  bool tied = false;
  Reading heads, kv_heads, head_size, vocabulary;
  Reading window_period;  ///< Every so-manyth layer attends to everything.
};

constexpr auto type_defaults = std::to_array<TypeDefaults>({
    {"gemma3", true, 8.0, 4.0, 256.0, 262'208.0, 6.0},
    {"gemma2", true, 8.0, 4.0, 256.0, 256'000.0, 2.0},
    {"gemma", true, 16.0, 16.0, 256.0, 256'000.0},
    {.type = "cohere2", .tied = true, .window_period = 4.0},
    {.type = "llama4", .window_period = 4.0},
    {"cohere", true},
    {"gpt2", true},
    {"opt", true},
    {"gpt_bigcode", true},
    {"starcoder2", true},
});

TypeDefaults defaults_for(std::string_view type) {
  const auto* found = std::ranges::find_if(
      type_defaults, [&](const TypeDefaults& entry) { return type.starts_with(entry.type); });
  return found != type_defaults.end() ? *found : TypeDefaults{};
}

std::string what_is_outside(const Config& config) {
  if (const auto key = config.key_with({"mamba", "ssm_", "state_size", "conv_kernel", "conv_L", "linear_",
                                        "lru_", "rwkv", "hybrid_", "attention_hidden_size"});
      !key.empty())
    return fmt::format("it has state-space or linear-attention layers ({})", key);
  if (const auto key = config.key_with({"index_topk", "sparse_attention", "sparse_config", "blocksparse"});
      !key.empty())
    return fmt::format("it has sparse attention ({})", key);
  if (const auto key = config.key_with({"block_configs", "kv_shared", "per_layer", "cross_attention_layers",
                                        "global_head_dim", "swa_head_dim", "zero_expert"});
      !key.empty())
    return fmt::format("its layers differ from each other ({})", key);
  if (const auto key = config.key_with({"residual_moe", "parallel_attn_mlp_res"}); !key.empty())
    return fmt::format("a dense layer runs beside its experts ({})", key);
  std::string outside;
  for_each(config["attn_type_list"], [&](const Json& entry) {
    if (number(entry) != 1.0) outside = "it has state-space or linear-attention layers (attn_type_list)";
  });
  for_each(config["layer_types"], [&](const Json& entry) {
    constexpr auto known = std::to_array<std::string_view>(
        {"full_attention", "sliding_attention", "chunked_attention", "attention"});
    if (!std::ranges::contains(known, text(entry)))
      outside = fmt::format("it has layers of the type '{}'", text(entry));
  });
  const std::string_view architecture = text(config["architectures"].at(0));
  const bool is_encoder = lower_case(architecture).contains("bert") || architecture.contains("MaskedLM");
  return is_encoder || value_or(config["is_encoder_decoder"], false) ? "it is no decoder-only language model"
                                                                     : outside;
}

void read_attention(const Config& config, const TypeDefaults& defaults, ModelShape& s) {
  s.heads = config.number_of({"num_attention_heads", "n_head"}).or_else(defaults.heads).value_or(0);
  const bool is_newer_falcon = value_or(config["new_decoder_architecture"], false);
  s.kv_heads = config.number_of({"num_key_value_heads", "multi_query_group_num"})
                   .or_else(is_newer_falcon ? config.number_of({"num_kv_heads"}) : Reading{})
                   .or_else(defaults.kv_heads)
                   .value_or(value_or(config["multi_query"], false) ? 1 : s.heads);
  s.head_size = config.number_of({"head_dim", "kv_channels"})
                    .or_else(defaults.head_size)
                    .value_or(s.hidden / std::max(s.heads, 1.0));
  s.kv_rank = config.number_of({"kv_lora_rank"}).value_or(0);
  if (s.kv_rank > 0) {
    s.q_rank = config.number_of({"q_lora_rank"}).value_or(0);
    s.nope_size = config.number_of({"qk_nope_head_dim"}).value_or(0);
    s.rope_size = config.number_of({"qk_rope_head_dim"}).value_or(0);
    s.value_size = config.number_of({"v_head_dim"}).value_or(0);
  }

  s.window = config.number_of({"sliding_window", "attention_chunk_size"}).value_or(0);
  if (s.window == 0 || !value_or(config["use_sliding_window"], true)) {
    s.window = 0;
  } else if (config["layer_types"].is_array()) {
    for_each(config["layer_types"],
             [&](const Json& entry) { s.window_layers += text(entry).starts_with("full") ? 0 : 1; });
  } else if (const Reading period =
                 config.number_of({"sliding_window_pattern"}).or_else(defaults.window_period);
             period.value_or(0) >= 1) {
    s.window_layers = s.layers - std::floor(s.layers / *period);
  } else {
    s.window_layers = std::max(0.0, s.layers - config.number_of({"max_window_layers"}).value_or(0));
  }
}

void read_mlps(const Config& config, ModelShape& s) {
  // Only gated MLPs have these activations, but for Gemma's, which gates with GELU.
  std::string_view activation = config.type() == "falcon" ? "gelu" : "silu";
  for (const auto* key : {"hidden_act", "activation_function", "activation"})
    activation = value_or(config[key], activation);
  const bool is_gated = activation.empty() || activation == "silu" || activation == "swish" ||
                        activation.contains("glu") || config.type().starts_with("gemma");
  s.mlp_matrices = is_gated ? 3 : 2;
  const Reading width = config.number_of({"intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner"});
  const Reading other_width = config.number_of({"intermediate_size_mlp"});
  s.mlp_width = other_width.or_else(width).or_else(config.number_of({"n_embd"}).times(4)).value_or(0);
  if (config.type() == "qwen") s.mlp_width /= 2;  // The first Qwen counts its gate in the width.

  s.experts = config.number_of({"num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"})
                  .value_or(0);
  if (s.experts <= 1) {
    s.experts = 0;
    return;
  }
  s.experts_per_token = config.number_of({"num_experts_per_tok", "experts_per_token", "moe_k"}).value_or(0);
  s.expert_width = config.number_of({"moe_intermediate_size"}).or_else(width).value_or(0);
  // A config that gives dense layers a width of their own, as Llama 4's does, has one shared expert.
  const double shared = config.number_of({"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"})
                            .value_or(other_width ? 1 : 0);
  s.shared_expert_width = config.number_of({"shared_expert_intermediate_size", "shared_intermediate_size"})
                              .value_or(shared * s.expert_width);
  const double period =
      config.number_of({"moe_layer_freq", "decoder_sparse_step", "interleave_moe_layer_step"}).value_or(1);
  s.expert_layers = std::floor(
      (s.layers - config.number_of({"first_k_dense_replace", "moe_layer_start_index"}).value_or(0)) /
      std::max(period, 1.0));
  for_each(config["mlp_only_layers"], [&](const Json&) { --s.expert_layers; });
}

std::optional<Storage> compressed_storage(const Json& quantization) {
  std::optional<Storage> storage;
  for_each_member(quantization["config_groups"], [&](std::string_view, const Json& group) {
    const Reading bits = number(group["weights"]["num_bits"]);
    const Reading activation_bits = number(group["input_activations"]["num_bits"]);
    const bool is_float = text(group["weights"]["type"]) == "float";
    if (bits == 8.0) storage = Storage::W8a16;
    if (bits == 8.0 && activation_bits) storage = is_float ? Storage::Fp8 : Storage::Int8;
    if (bits == 4.0) storage = activation_bits == 8.0 ? Storage::W4a8 : Storage::Int4;
    if (bits == 4.0 && activation_bits == 4.0) storage = Storage::Nvfp4;
  });
  return storage;
}

Result<Storage> storage_of(const Json& quantization) {
  const std::string method =
      lower_case(value_or(quantization["quant_algo"], text(quantization["quant_method"])));
  std::optional<Storage> storage = storage_named(method.contains("fp8") ? "fp8" : method).or_else([&] {
    return compressed_storage(quantization);
  });
  if (method.starts_with("int8")) storage = Storage::Int8;
  if (const Reading bits = number(quantization["bits"])) {
    storage = bits == 8.0 ? Storage::W8a16 : Storage::Int4;
    if (bits != 4.0 && bits != 8.0) storage.reset();
  }
  if (value_or(quantization["load_in_8bit"], false)) storage = Storage::Int8;
  if (value_or(quantization["load_in_4bit"], false)) storage = Storage::Int4;
  if (storage) return *storage;
  return failure("its quantization '{}' is not known. Give the nearest type with `gpusol ceiling --weights`",
                 method);
}

Result<> read_quantization(const Json& quantization, std::optional<Storage> weights, Model& model) {
  const auto storage = weights ? *weights : storage_of(quantization);
  if (!storage) return error_of(storage);
  model.weights = *storage;
  if (text(quantization["kv_cache_quant_algo"]) == "FP8" ||
      number(quantization["kv_cache_scheme"]["num_bits"]) == 8.0)
    model.kv = Storage::Fp8;
  for (const auto* key : {"modules_to_not_convert", "ignore", "exclude_modules"}) {
    for_each(quantization[key], [&](const Json& module) {
      const bool is_all_attention = text(module).contains('*') && text(module).contains("self_attn");
      model.only_experts_quantized =
          model.only_experts_quantized || (is_all_attention && model.shape.experts > 0);
    });
  }
  return {};
}

}  // namespace

Result<Model> parse_model_config(std::string_view config_text, std::string_view quant_config,
                                 std::optional<Storage> weights) {
  take_prefix(config_text, "\xEF\xBB\xBF");
  simdjson::dom::parser parser;
  const Json whole = parser.parse(config_text.data(), config_text.size());
  if (!whole.is_object())
    return failure("it is no JSON object. Give a model's config.json, as Hugging Face writes it");
  const Config config{whole};
  if (const std::string outside = what_is_outside(config); !outside.empty())
    return failure("the architecture is outside the method, since {}", outside);

  const TypeDefaults defaults = defaults_for(config.type());
  Model model{.weights = weights.value_or(Storage::Bf16)};
  ModelShape& s = model.shape;
  s.hidden = config.number_of({"hidden_size", "n_embd"}).value_or(0);
  s.layers = config.number_of({"num_hidden_layers", "n_layer", "num_layers"}).value_or(0);
  s.vocabulary =
      config.number_of({"vocab_size", "padded_vocab_size"}).or_else(defaults.vocabulary).value_or(0);
  s.embeddings = value_or(config["tie_word_embeddings"], defaults.tied) ? 1 : 2;
  if (!config["rotary_dim"].is_number()) s.positions = config.number_of({"n_positions"}).value_or(0);
  if (config.type() == "opt") s.positions = config.number_of({"max_position_embeddings"}).value_or(0);
  read_attention(config, defaults, s);
  read_mlps(config, s);
  for (const auto& [value, key] : {std::pair{s.hidden, "hidden_size"},
                                   {s.layers, "num_hidden_layers"},
                                   {s.heads, "num_attention_heads"},
                                   {s.vocabulary, "vocab_size"},
                                   {s.mlp_width + s.expert_width, "intermediate_size"}}) {
    if (value == 0) {
      return failure(
          "it has no {}, so the architecture is outside the method or the file is no model's config.json",
          key);
    }
  }
  if (const auto key = config.key_with({"num_experts_per", "moe_topk", "ffn_config"});
      !key.empty() && s.experts_per_token == 0 && config.number_of({key}) != 1.0) {
    return failure(
        "the architecture is outside the method, since its experts are described in an unknown way ({})",
        key);
  }
  if (!is_possible(s))
    return failure(
        "its sizes contradict each other, or are out of range. Check it against the model's own config.json");

  simdjson::dom::parser quant_parser;
  const Json separate = quant_config.empty()
                            ? Json{}
                            : quant_parser.parse(quant_config.data(), quant_config.size())["quantization"];
  const Json quantization = separate.is_object() ? separate : config["quantization_config"];
  if (!quantization.is_object()) return model;
  return read_quantization(quantization, weights, model).transform([&] { return model; });
}

}  // namespace gpusol
