#include "sources/models/config_keys.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr auto nested_settings =
    std::to_array<std::string_view>({"linear_attn_config", "sparse_attention_config",
                                     "attention_other_setting", "attn_config", "ffn_config"});

bool has_value(const Json& json) { return json.error() == simdjson::SUCCESS && !json.is_null(); }

bool is_turned_off(const Json& json) {
  if (json.is_array()) return json.get_array().value_unsafe().size() == 0;
  if (json.is_object()) return json.get_object().value_unsafe().size() == 0;
  return json.is_null() || number(json) == 0.0 || !value_or(json, true) ||
         (json.is_string() && text(json).empty());
}

}  // namespace

ConfigKeys::ConfigKeys(const Json& whole) {
  const Json outer = whole["thinker_config"].is_object() ? whole["thinker_config"] : whole;
  Json own = outer;
  for (const auto* key : {"text_config", "llm_config", "language_config"}) {
    if (outer[key].is_object()) own = outer[key];
  }
  for_each_member(own, [&](std::string_view key, const Json& value) {
    if (!value.is_object() || !std::ranges::contains(nested_settings, key)) {
      keys_.emplace(key, value);
      return;
    }
    for_each_member(value, [&](std::string_view inner, const Json& setting) {
      keys_.emplace(fmt::format("{}.{}", key, inner), setting);
    });
  });
  for (const auto* key : {"model_type", "architectures", "tie_word_embeddings", "quantization_config",
                          "dtype", "torch_dtype"}) {
    if (has_value(whole[key]) && !has_value(own[key])) keys_[key] = {whole[key]};
  }
}

Json ConfigKeys::find(std::string_view names) {
  Json found;
  bool is_given = false;
  for (std::string_view rest = names; !rest.empty();) {
    const auto key = keys_.find(take_until(rest, ' '));
    if (key == keys_.end()) continue;
    key->second.is_read = is_given = true;
    if (!has_value(found) && has_value(key->second.value)) found = key->second.value;
  }
  while (!is_given && !has_value(found) && !names.empty()) found = defaults_[take_until(names, ' ')];
  return found;
}

double ConfigKeys::checked_size(const Json& value, std::string_view names) {
  const double size = number(value).value_or(0);
  if (size >= 1 && size <= 1e8) return size;
  if (has_value(value)) {
    refuse("its {} is out of range. Check it against the model's own config.json", take_until(names, ' '));
  } else {
    refuse("it has no {}, so gpusol does not know its structure, or the file is not a model's config.json",
           take_until(names, ' '));
  }
  return 1;
}

double ConfigKeys::size_or(std::string_view names, double fallback) {
  const Json value = find(names);
  return !has_value(value) || number(value) == 0.0 ? fallback : checked_size(value, names);
}

double ConfigKeys::size_at(std::string_view names, std::size_t layer) {
  return checked_size(entry(names, layer).value_or(find(names)), names);
}

std::optional<Json> ConfigKeys::entry(std::string_view names, std::size_t layer) {
  const Json list = find(names);
  if (!list.is_array()) return std::nullopt;
  const Json found = list.at(layer);
  if (found.error() != simdjson::SUCCESS)
    refuse("its {} has no entry for layer {}. Check it against the model's own config.json",
           take_until(names, ' '), layer);
  return found;
}

std::optional<bool> ConfigKeys::lists(std::string_view names, double value) {
  const Json list = find(names);
  if (!list.is_array()) return std::nullopt;
  bool is_listed = false;
  for_each(list, [&](const Json& item) { is_listed = is_listed || number(item) == value; });
  return is_listed;
}

std::vector<std::pair<std::string_view, Json>> ConfigKeys::unread() const {
  std::vector<std::pair<std::string_view, Json>> found;
  for (const auto& [name, key] : keys_) {
    if (!key.is_read && !is_turned_off(key.value)) found.emplace_back(name, key.value);
  }
  return found;
}

bool contains_any_of(std::string_view text, std::string_view words) {
  while (!words.empty()) {
    if (text.contains(take_until(words, ' '))) return true;
  }
  return false;
}

}  // namespace gpusol
