#include "model/model_json.hpp"

#include "model/frame_json.hpp"

namespace gpusol {
namespace {

template <class Enum>
std::optional<Enum> listed_as(const auto& names, const Json& json) {
  const auto* found = std::ranges::find(names, text(json));
  return found != names.end() ? std::optional{static_cast<Enum>(found - names.begin())} : std::nullopt;
}

bool read_layer_group(const Json& json, LayerGroups& groups) {
  const auto kind = listed_as<LayerKind>(layer_kind_names, json["kind"]);
  if (!kind) return false;
  LayerGroup group{.kind = *kind};
  for (const auto& [key, field] : layer_fields) group.*field = value_or(json[key], 0.0);
  return groups.add(group);
}

bool read_stored_weights(const Json& json, Checkpoint& checkpoint) {
  const auto role = listed_as<WeightRole>(weight_role_names, json["role"]);
  const auto storage = storage_named(text(json["storage"]));
  const double count = value_or(json["count"], 0.0);
  const double bytes = value_or(json["bytes"], 0.0);
  return role && storage && std::min(count, bytes) > 0 && std::max(count, bytes) <= 1e15 &&
         checkpoint.parts.add({*role, *storage, count, bytes});
}

void write_checkpoint(JsonWriter& json, const Checkpoint& checkpoint) {
  json.key("family").text(checkpoint.family.data());
  json.key("checked").boolean(checkpoint.is_checked);
  json.key("has_towers").boolean(checkpoint.has_towers);
  json.key("names_unknown_matrices").boolean(checkpoint.names_unknown_matrices);
  json.key("file_bytes").number(checkpoint.file_bytes > 0 ? checkpoint.file_bytes : Reading{});
  json.key("storage").text(type_of(checkpoint.storage).name);
  json.key("quantized").objects(checkpoint.parts, [&](JsonWriter&, const StoredWeights& part) {
    json.key("role").text(weight_role_names.at(static_cast<std::size_t>(part.role)));
    json.key("storage").text(type_of(part.storage).name);
    json.key("count").number(part.count);
    json.key("bytes").number(part.bytes);
  });
}

}  // namespace

std::optional<Model> read_model(const Json& json) {
  const auto weights = storage_named(text(json["weights"]));
  const auto kv = storage_named(text(json["kv"]));
  if (!weights || !kv) return std::nullopt;
  const Json files = json["checkpoint"];
  Model model{.weights = *weights,
              .kv = *kv,
              .only_experts_quantized = value_or(json["only_experts_quantized"], false),
              .checkpoint = {.storage = storage_named(text(files["storage"])).value_or(Storage::Bf16),
                             .file_bytes = std::clamp(value_or(files["file_bytes"], 0.0), 0.0, 1e15),
                             .is_checked = value_or(files["checked"], true),
                             .has_towers = value_or(files["has_towers"], false),
                             .names_unknown_matrices = value_or(files["names_unknown_matrices"], false)}};
  model.checkpoint.set_family(text(files["family"]));
  for (const auto& [key, field] : shape_fields) model.shape.*field = value_or(json["shape"][key], 0.0);
  bool is_whole = true;
  for_each(json["layers"],
           [&](const Json& group) { is_whole = is_whole && read_layer_group(group, model.shape.groups); });
  for_each(files["quantized"],
           [&](const Json& part) { is_whole = is_whole && read_stored_weights(part, model.checkpoint); });
  return is_whole && is_possible(model.shape) ? std::optional{model} : std::nullopt;
}

void write_model(JsonWriter& json, const Model& model) {
  json.key("shape").object([&] {
    for (const auto& [key, field] : shape_fields) {
      // These are promised for every model, also for one without attention or without a dense MLP.
      const bool is_promised = key.ends_with("heads") || key == "head_size" || key == "mlp_width";
      if (is_promised || model.shape.*field != 0) json.key(key).number(model.shape.*field);
    }
  });
  json.key("layers").objects(layers_of(model.shape), [&](JsonWriter&, const LayerGroup& group) {
    json.key("kind").text(name_of(group.kind));
    for (const auto& [key, field] : layer_fields) {
      if (group.*field != 0) json.key(key).number(group.*field);
    }
  });
  json.key("weights").text(type_of(model.weights).name);
  json.key("kv").text(type_of(model.kv).name);
  json.key("only_experts_quantized").boolean(model.only_experts_quantized);
  json.key("checkpoint").object([&] { write_checkpoint(json, model.checkpoint); });
}

}  // namespace gpusol
