#include "sources/models/quantization.hpp"

#include "base/strings.hpp"
#include "sources/models/module_pattern.hpp"

namespace gpusol {
namespace {

// Real lists have about ten entries for each layer, beside those for single experts.
constexpr std::size_t max_module_rules = 20'000, max_rules_for_all_layers = 1000;

struct Format {
  Storage storage = Storage::Bf16;
  double bytes = 2;  ///< For each weight, with its share of the scales.
};

Format usual_format(Storage storage) { return {storage, type_of(storage).bytes}; }

// A group has a scale of 16 bits, and can have a zero point as wide as a weight.
Format grouped_format(Storage storage, double bits, Reading group, bool has_zero_point) {
  const double extra = 2 + (has_zero_point ? bits / 8 : 0);
  return {storage, (bits / 8) + (group.value_or(0) >= 1 ? extra / *group : 0)};
}

// One of compressed-tensors' config_groups.
std::optional<Format> format_of_group(const Json& group) {
  const Json weights = group["weights"];
  const Reading bits = number(weights["num_bits"]);
  const Reading size = number(weights["group_size"]);
  const Reading activation_bits = number(group["input_activations"]["num_bits"]);
  const bool has_zero_point = !value_or(weights["symmetric"], true);
  if (bits != 4.0 && bits != 8.0) return std::nullopt;
  if (text(weights["type"]) != "float") {
    const Storage narrow = activation_bits ? Storage::W4a8 : Storage::Int4;
    const Storage wide = activation_bits ? Storage::Int8 : Storage::W8a16;
    return grouped_format(bits == 4.0 ? narrow : wide, *bits, size, has_zero_point);
  }
  if (bits == 8.0)
    return Format{activation_bits ? Storage::Fp8 : Storage::W8a16, size == 32.0 ? 1 + (1.0 / 32) : 1};
  if (size == 32.0) return usual_format(Storage::Mxfp4);
  return usual_format(activation_bits ? Storage::Nvfp4 : Storage::Nvfp4a16);
}

// AMD's Quark.
std::optional<Format> format_of_quark(const Json& settings) {
  const std::string_view type = text(settings["weight"]["dtype"]);
  const Reading group = number(settings["weight"]["group_size"]);
  if (type.starts_with("fp8")) return usual_format(Storage::Fp8);
  if (type == "int8") return usual_format(Storage::Int8);
  if (type == "fp4") return usual_format(group == 16.0 ? Storage::Nvfp4 : Storage::Mxfp4);
  if (type.ends_with("int4")) return grouped_format(Storage::Int4, 4, group, true);
  return std::nullopt;
}

std::string method_of(const Json& settings) {
  return lower_case(value_or(settings["quant_algo"], text(settings["quant_method"])));
}

std::optional<Format> format_of_method(const Json& settings) {
  const std::string method = method_of(settings);
  const Reading group =
      number(settings["group_size"]).or_else(number(settings["q_group_size"])).or_else(128.0);
  if (value_or(settings["load_in_8bit"], false)) return usual_format(Storage::Int8);
  // bitsandbytes has a scale of 32 bits for each 64 weights, or of 8 bits if it quantizes those too.
  if (value_or(settings["load_in_4bit"], false))
    return Format{Storage::Int4,
                  0.5 + ((value_or(settings["bnb_4bit_use_double_quant"], false) ? 1.0 : 4.0) / 64)};
  if (method == "quark") return format_of_quark(settings["global_quant_config"]);
  if (method == "mxfp8") return Format{Storage::Fp8, 1 + (1.0 / 32)};
  if (method.contains("mxfp4")) return usual_format(Storage::Mxfp4);
  if (method == "w4a16_nvfp4") return usual_format(Storage::Nvfp4a16);
  if (method.contains("nvfp4")) return usual_format(Storage::Nvfp4);
  if (method.starts_with("w4a8") || method == "w4afp8") return grouped_format(Storage::W4a8, 4, group, false);
  if (method.contains("fp8")) return usual_format(Storage::Fp8);
  if (contains_any_of(method, "awq gptq auto-round w4a16")) {
    const double bits = number(settings["bits"]).or_else(number(settings["w_bit"])).value_or(4);
    if ((bits != 4 && bits != 8) || text(settings["data_type"]).contains("fp")) return std::nullopt;
    return grouped_format(bits == 4 ? Storage::Int4 : Storage::W8a16, bits, group, true);
  }
  if (method.contains("int8") || method.starts_with("w8a8")) return usual_format(Storage::Int8);
  return method == "w8a16" || method == "eetq" ? std::optional{usual_format(Storage::W8a16)} : std::nullopt;
}

/// Which matrices a checkpoint stores in which format.
class QuantizationRules {
 public:
  Result<> read(const Json& settings) {
    const bool names_exactly = method_of(settings) == "compressed-tensors";
    // The first rule that matches counts, so exceptions come first.
    for (const auto* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules",
                            "exclude", "llm_int8_skip_modules"}) {
      for_each(settings[key], [&](const Json& module) {
        // compressed-tensors lists such a module for its own few weights, and its matrices apart.
        const bool is_only_itself =
            names_exactly && text(module).ends_with("_attn") && !text(module).starts_with("re:");
        if (!is_only_itself) add(text(module), Format{});
      });
    }
    usual_ = format_of_method(settings);
    read_exceptions(settings);
    const bool has_own_list = settings["quantized_layers"].is_object();
    if (!has_own_list)
      for_each_member(settings["config_groups"],
                      [&](std::string_view, const Json& group) { read_group(group); });
    // Where the quantized modules are listed, the others are left alone.
    if (!usual_ && (has_targets_ || has_own_list)) usual_ = Format{};
    if (!usual_ || !is_known_) {
      return failure(
          "its quantization '{}' is not known. Give the nearest type with `gpusol ceiling --weights`",
          method_of(settings));
    }
    if (value_or(settings["lm_head"], false)) add("lm_head", usual_);
    return problem_.empty() ? Result<>{} : failure("{}", problem_);
  }

  /// Nothing for a matrix that no rule names. Rules for one layer come before those for all.
  std::optional<Format> format_of(std::size_t layer, std::span<const std::string> names) {
    std::optional<Format> found;
    for (auto* rules : {&by_layer_[layer], &for_all_}) {
      for (Rule& rule : *rules) {
        if (std::ranges::none_of(names, [&](const std::string& name) { return rule.pattern.matches(name); }))
          continue;
        rule.is_awaited = false;
        if (!found) found = rule.format;
      }
    }
    return found;
  }

  [[nodiscard]] Format usual() const { return usual_.value_or(Format{}); }

  /// Whether a rule for one of so many layers names a large matrix, and has matched none.
  [[nodiscard]] bool has_unmatched(std::size_t layers) const {
    return std::ranges::any_of(by_layer_, [&](const auto& entry) {
      return entry.first < layers && std::ranges::any_of(entry.second, &Rule::is_awaited);
    });
  }

 private:
  struct Rule {
    ModulePattern pattern;
    Format format;
    bool is_awaited;
  };

  void add(std::string_view module, std::optional<Format> format) {
    is_known_ = is_known_ && format;
    // The first expert stands for all.
    const std::size_t expert = module.find(".experts.");
    if (expert != std::string_view::npos && module.size() > expert + 9 && is_digit(module[expert + 9]) &&
        module[expert + 9] != '0')
      return;
    const bool is_uncounted =
        !module.starts_with("re:") && contains_any_of(module, "visual. vision_ audio_ mtp. norm");
    if (module.empty() || is_uncounted || !problem_.empty()) return;
    auto pattern = ModulePattern::parse(module);
    if (++count_ > max_module_rules || for_all_.size() > max_rules_for_all_layers)
      pattern = failure("its quantization lists more modules than gpusol reads");
    if (!pattern) {
      problem_ = pattern.error();
      return;
    }
    const bool is_large = contains_any_of(module, "_proj experts") &&
                          !contains_any_of(module, "index compress bias _gate per_layer router");
    auto& rules = pattern->layer() ? by_layer_[pattern->layer().value_or(0)] : for_all_;
    rules.push_back({*std::move(pattern), format.value_or(Format{}), is_large});
  }

  void read_group(const Json& group) {
    const auto format = format_of_group(group);
    const auto use_everywhere = [&] {
      is_known_ = is_known_ && (format || usual_);
      if (!usual_) usual_ = format;
    };
    if (!group["targets"].is_array()) use_everywhere();
    for_each(group["targets"], [&](const Json& target) {
      if (text(target) == "Linear") {
        use_everywhere();
      } else {
        has_targets_ = true;
        add(text(target), format);
      }
    });
  }

  void read_exceptions(const Json& settings) {
    for_each_member(settings["quantized_layers"],
                    [&](std::string_view module, const Json& own) { add(module, format_of_method(own)); });
    for_each_member(settings["layer_quant_config"],
                    [&](std::string_view module, const Json& own) { add(module, format_of_quark(own)); });
    const auto with_bits = [&](const Json& own) -> std::optional<Format> {
      const double bits = number(own["bits"]).or_else(number(settings["bits"])).value_or(4);
      if (bits >= 16) return Format{};
      if (bits != 4 && bits != 8) return std::nullopt;
      return grouped_format(bits == 4 ? Storage::Int4 : Storage::W8a16, bits,
                            number(own["group_size"]).or_else(number(settings["group_size"])), true);
    };
    // GPTQModel's are regular expressions, with "-:" in front of those that are left alone.
    for_each_member(settings["dynamic"], [&](std::string_view module, const Json& own) {
      const bool is_left_alone = take_prefix(module, "-:");
      take_prefix(module, "+:");
      add(fmt::format("re:{}", module), is_left_alone ? Format{} : with_bits(own));
    });
    for_each_member(settings["extra_config"], [&](std::string_view module, const Json& own) {
      add(fmt::format("{}{}", module.contains(".*") ? "re:" : "", module), with_bits(own));
    });
  }

  std::map<std::size_t, std::vector<Rule>> by_layer_;
  std::vector<Rule> for_all_;
  std::optional<Format> usual_;
  std::size_t count_ = 0;
  bool is_known_ = true, has_targets_ = false;
  std::string problem_;
};

std::vector<std::string> spellings_of(std::size_t layer, const LayerPart& part, const Matrix& matrix) {
  std::vector<std::string> names;
  for (const std::string_view module : split(part.modules, ' ')) {
    for (const std::string_view name : split(matrix.names, ' '))
      names.push_back(module == "." ? fmt::format("layers.{}.{}", layer, name)
                                    : fmt::format("layers.{}.{}.{}", layer, module, name));
  }
  return names;
}

void add_stored(Checkpoint& checkpoint, WeightRole role, const Format& format, double count) {
  if (format.storage == Storage::Bf16 || count == 0) return;
  for (StoredWeights& part : checkpoint.parts) {
    if (part.role != role || part.storage != format.storage) continue;
    part.count += count;
    part.bytes += count * format.bytes;
    return;
  }
  checkpoint.parts.add({role, format.storage, count, count * format.bytes});
}

}  // namespace

Result<> read_quantization(const Json& quantization, std::optional<Storage> experts,
                           std::span<const std::vector<LayerPart>> layers, Model& model) {
  QuantizationRules rules;
  if (auto read = rules.read(quantization); !read) return read;
  Checkpoint& checkpoint = model.checkpoint;
  double dense = 0;
  for (const auto& [layer, parts] : std::views::zip(std::views::iota(0UZ), layers)) {
    for (const LayerPart& part : parts) {
      const bool is_routed = part.group.kind == LayerKind::Experts;
      const Format usual = is_routed && experts ? usual_format(*experts) : rules.usual();
      for (const Matrix& matrix : part.matrices) {
        if (matrix.names.empty()) continue;
        const Format format = rules.format_of(layer, spellings_of(layer, part, matrix)).value_or(usual);
        add_stored(checkpoint, is_routed ? WeightRole::Experts : WeightRole::Dense, format, matrix.weights);
        if (!is_routed && format.storage != Storage::Bf16) dense += matrix.weights;
      }
    }
  }
  if (const std::array head{std::string{"lm_head"}}; model.shape.embeddings > 1) {
    add_stored(checkpoint, WeightRole::Head, rules.format_of(layers.size(), head).value_or(Format{}),
               model.shape.vocabulary * model.shape.hidden);
  }
  checkpoint.names_unknown_matrices = rules.has_unmatched(layers.size());
  if (checkpoint.parts.empty()) {
    return failure(
        "its quantization names none of the matrices that gpusol knows. Give the nearest type with `gpusol "
        "ceiling --weights`");
  }
  model.weights = checkpoint.storage = std::ranges::max(checkpoint.parts, {}, &StoredWeights::count).storage;
  model.only_experts_quantized = dense == 0;
  if (text(quantization["kv_cache_quant_algo"]) == "FP8" ||
      number(quantization["kv_cache_scheme"]["num_bits"]) == 8.0 ||
      text(quantization["kv_cache_scheme"]) == "FP8")
    model.kv = Storage::Fp8;
  return {};
}

}  // namespace gpusol
