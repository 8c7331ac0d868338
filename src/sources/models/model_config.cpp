#include "sources/models/model_config.hpp"

#include "base/strings.hpp"
#include "sources/models/quantization.hpp"
#include "sources/models/unknown_keys.hpp"

namespace gpusol {
namespace {

constexpr double max_model_layers = 1024;

// Python writes Infinity and NaN, which JSON lacks. No size is one of them.
std::string as_strict_json(std::string_view text) {
  take_prefix(text, "\xEF\xBB\xBF");
  std::string json{text};
  for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
    for (auto at = json.find(word); at != std::string::npos; at = json.find(word, at + 1))
      json.replace(at, word.size(), fmt::format("{:<{}}", 0, word.size()));
  }
  return json;
}

bool generates_text(ConfigKeys& keys, std::string_view type, std::string_view architecture) {
  const bool has_other_task = contains_any_of(
      architecture, "MaskedLM Classification Embedding Reward QuestionAnswering Encoder Diffusion");
  // Such as "Qwen3Model", which has no output head.
  const bool is_bare = architecture.ends_with("Model") && !contains_any_of(architecture, "LM Chat");
  const Json bidirectional = keys.find("use_bidirectional_attention");
  return !has_other_task && !is_bare && !contains_any_of(lower_case(type), "bert electra mpnet llada") &&
         !keys.flag("is_encoder_decoder") && keys.flag("is_causal", true) &&
         !value_or(bidirectional, false) && text(bidirectional) != "all";
}

// Of a family that was never checked. Only gated MLPs have these activations, but the others go with both
// kinds.
void check_activation(ConfigKeys& keys) {
  const std::string activation =
      lower_case(text(keys.find("hidden_act hidden_activation activation_function activation")));
  if (!activation.empty() && !contains_any_of(activation, "silu swish glu"))
    keys.refuse("gpusol does not know its family, nor whether its MLP has a gate (hidden_act: {})",
                activation);
}

// As vLLM has it: YaRN stretches the length of training, and the older methods the config's own.
double context_of(ConfigKeys& keys, std::string_view type) {
  const double stated =
      keys.number_of("max_position_embeddings n_positions seq_length max_seq_len model_max_length")
          .value_or(0);
  const Json rope = keys.find("rope_scaling rope_parameters");
  const std::string_view method = value_or(rope["rope_type"], text(rope["type"]));
  const double factor = number(rope["factor"]).value_or(1);
  double stretched = 0;
  if (method == "yarn")
    stretched = factor * number(rope["original_max_position_embeddings"]).value_or(stated);
  if ((method == "linear" || method == "dynamic") && !type.starts_with("gemma")) stretched = factor * stated;
  return std::clamp(std::max(stated, stretched), 0.0, 1e9);
}

double layer_count(ConfigKeys& keys, const Family& family) {
  if (family.plan == LayerPlan::TwoPerExperts) {
    keys.find("num_hidden_layers");  // It counts the halves.
    return keys.size("num_layers");
  }
  constexpr std::string_view names = "num_hidden_layers n_layer num_layers n_layers";
  const Json types = keys.find("layers_block_type");
  const double listed = types.is_array()
                            ? static_cast<double>(types.get_array().value_unsafe().size())
                            : static_cast<double>(text(keys.find("hybrid_override_pattern")).size());
  if (family.plan != LayerPlan::OnePartEach || listed == 0) return keys.size(names);
  keys.find(names);
  return listed;
}

ModelShape outline_of(ConfigKeys& keys, const Family& family, std::string_view type) {
  ModelShape shape{.hidden = keys.size("hidden_size n_embd n_embed"),
                   .layers = layer_count(keys, family),
                   .vocabulary = keys.size("vocab_size padded_vocab_size"),
                   .mlp_matrices = family.gates_mlp ? 3.0 : 2.0,
                   .embeddings = keys.flag("tie_embedding tie_word_embeddings") ? 1.0 : 2.0,
                   .context = context_of(keys, type),
                   .repeats = keys.size_or("total_ut_steps", 1) - 1};
  if (type == "gpt2" || type == "gpt_bigcode" || type == "opt") shape.positions = shape.context;
  if (keys.size_or("word_embed_proj_dim", shape.hidden) != shape.hidden)
    keys.refuse(
        "its embedding is narrower than its layers, which gpusol does not know (word_embed_proj_dim)");
  if (shape.layers > max_model_layers)
    keys.refuse("it has more than the {} layers that gpusol reads", max_model_layers);
  return shape;
}

Result<> add_quantization(ConfigKeys& keys, std::string_view own_file,
                          std::span<const std::vector<LayerPart>> layers, Model& model) {
  simdjson::dom::parser parser;
  const Json separate = own_file.empty() ? Json{} : parser.parse(as_strict_json(own_file))["quantization"];
  if (!own_file.empty() && !separate.is_object())
    return failure("its hf_quant_config.json has no \"quantization\". Fetch that file again");
  const Json settings = separate.is_object() ? separate : keys.find("quantization_config compression_config");
  if (!settings.is_object()) return {};
  // ModelOpt can quantize the cache alone.
  if (settings["quant_algo"].is_null() && settings["kv_cache_quant_algo"].is_string()) {
    model.kv = storage_named(lower_case(text(settings["kv_cache_quant_algo"]))).value_or(model.kv);
    return {};
  }
  // DeepSeek-V4 is FP8 but for its experts, and a later quantization of it leaves the rest in FP8.
  const bool has_fp4_experts = text(keys.find("expert_dtype")) == "fp4";
  auto read = read_quantization(settings, has_fp4_experts ? std::optional{Storage::Mxfp4} : std::nullopt,
                                layers, model);
  if (!read || (!has_fp4_experts && text(keys.find("model_type")) != "deepseek_v4") ||
      !model.only_experts_quantized)
    return read;
  Model base{.shape = model.shape};
  if (read_quantization(parser.parse(std::string{R"({"quant_method":"fp8"})"}), {}, layers, base)) {
    for (const StoredWeights& part : base.checkpoint.parts) {
      if (part.role == WeightRole::Dense) model.checkpoint.parts.add(part);
    }
    model.only_experts_quantized = false;
  }
  return {};
}

double file_bytes_of(ConfigKeys& keys, std::string_view index, const Model& model) {
  simdjson::dom::parser parser;
  const Json total =
      index.empty() ? Json{} : parser.parse(index.data(), index.size())["metadata"]["total_size"];
  const double bytes = number(total).value_or(to_number(text(total)).value_or(0));
  // Servers load 32-bit files as 16 bits.
  const bool is_halved = text(keys.find("dtype torch_dtype")) == "float32" && model.checkpoint.parts.empty();
  return bytes >= 1 && bytes <= 1e15 ? bytes / (is_halved ? 2 : 1) : 0;
}

bool has_towers(const Json& whole) {
  return std::ranges::any_of(std::array{"vision_config", "audio_config", "visual", "thinker_config"},
                             [&](const char* key) { return whole[key].is_object(); });
}

}  // namespace

Result<Model> parse_model_config(const ModelFiles& files, std::optional<Storage> weights) {
  simdjson::dom::parser parser;
  const Json whole = parser.parse(as_strict_json(files.config));
  if (!whole.is_object())
    return failure("it is not a JSON object. Give a model's config.json, as Hugging Face writes it");
  ConfigKeys keys{whole};
  const std::string_view type = text(keys.find("model_type"));
  const std::string_view architecture =
      value_or(whole["architectures"].at(0), text(keys.find("architectures").at(0)));
  if (!generates_text(keys, type, architecture)) {
    return failure(
        "it is not a decoder-only language model that generates text ({}), and gpusol knows no other kind",
        architecture.empty() ? type : architecture);
  }

  constexpr Family unchecked{.attention_modules = "self_attn attention attn", .is_checked = false};
  const Family* known = find_family(type, text(keys.find("architectures").at(0)));
  const Family& family = known != nullptr ? *known : unchecked;
  simdjson::dom::parser defaults_parser;
  keys.set_defaults(defaults_parser.parse(family.defaults.data(), family.defaults.size()));

  Model model{.shape = outline_of(keys, family, type),
              .checkpoint = {.is_checked = family.is_checked, .has_towers = has_towers(whole)}};
  model.checkpoint.set_family(type);
  const auto layers = read_layers(keys, family, model.shape);
  if (!family.is_checked) check_activation(keys);
  if (!keys.problem().empty()) return failure("{}", keys.problem());
  if (const std::string unknown = unknown_structure(keys, family, model.shape); !unknown.empty())
    return failure("{}, so any size would be a guess", unknown);
  if (!is_possible(model.shape))
    return failure(
        "its sizes contradict each other, or are out of range. Check it against the model's own config.json");

  const auto quantized = add_quantization(keys, files.quantization, layers, model);
  if (!quantized && !weights) return error_of(quantized);
  if (quantized) model.checkpoint.file_bytes = file_bytes_of(keys, files.index, model);
  model.weights = weights.value_or(model.weights);
  return model;
}

}  // namespace gpusol
