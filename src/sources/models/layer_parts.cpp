#include "sources/models/layer_parts.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr std::string_view layer_type_keys = "layer_types layers_block_type";

enum class Mixer : std::uint8_t { Full, Sliding, Recurrent };

// The ways in which configs choose the layers that have attention among recurrent ones.
bool attends_among_recurrent(LayerReader& r) {
  ConfigKeys& keys = r.keys;
  const auto layer = static_cast<double>(r.layer);
  if (const auto type = keys.entry("attn_type_list", r.layer)) return number(*type) == 1.0;
  if (const auto listed = keys.lists("attn_layer_indices full_attn_idxs", layer)) return *listed;
  if (const auto listed = keys.lists("linear_attn_config.full_attn_layers", layer + 1)) return *listed;
  if (const double period = keys.size_or("attn_layer_period", 0); period > 0)
    return std::fmod(layer, period) == keys.size_or("attn_layer_offset", 0);
  // Bailing's layers after the last whole group have attention too.
  if (const double group = keys.size_or("layer_group_size", 0); group > 0)
    return r.ends_period(group) || layer >= group * std::floor(r.shape.layers / group);
  if (const double period = keys.size_or("full_attention_interval", 0); period > 0)
    return r.ends_period(period);
  // Bamba's list is null when no layer has attention.
  if (r.type != "bamba") keys.size(layer_type_keys);
  return false;
}

// The ways in which configs choose the layers that have a window.
bool has_window(LayerReader& r) {
  ConfigKeys& keys = r.keys;
  const Json pattern = keys.find("sliding_window_pattern _sliding_window_pattern global_attn_every_n_layers");
  const double first = keys.size_or("max_window_layers", 0);
  const bool is_used = keys.flag("use_sliding_window", true);
  if (keys.number_of("sliding_window sliding_window_size attention_chunk_size").value_or(0) < 1 || !is_used)
    return false;
  if (const auto listed = keys.entry("hybrid_layer_pattern", r.layer)) return number(*listed) == 1.0;
  if (const std::string_view letters = text(pattern); !letters.empty())
    return letters[r.layer % letters.size()] == 'L';
  if (number(pattern).value_or(0) >= 1) return !r.ends_period(*number(pattern));
  return static_cast<double>(r.layer) >= first;
}

Mixer mixer_of_type(LayerReader& r, std::string_view type) {
  const auto is_among = [&](std::string_view types) {
    return std::ranges::contains(split(types, ' '), type);
  };
  if (is_among("sliding_attention chunked_attention")) return Mixer::Sliding;
  if (is_among("linear_attention mamba conv") && r.family.recurrence != Recurrence::None)
    return Mixer::Recurrent;
  const bool is_sparse = is_among("deepseek_sparse_attention minimax_m3_sparse") && r.family.is_checked;
  if (!is_sparse && !is_among("full_attention attention"))
    r.keys.refuse("it has layers of a kind that gpusol does not know in this family (layer_types: {})", type);
  return Mixer::Full;
}

Mixer mixer_of(LayerReader& r) {
  const bool slides = has_window(r);
  if (const auto type = r.keys.entry(layer_type_keys, r.layer)) {
    // The list says what these would.
    r.keys.find("full_attention_interval full_attn_idxs attn_type_list linear_attn_config.full_attn_layers");
    return mixer_of_type(r, text(*type));
  }
  if (r.family.recurrence != Recurrence::None && !attends_among_recurrent(r)) return Mixer::Recurrent;
  if (const auto type = r.keys.entry("attn_type_list", r.layer); type && number(*type) != 1.0)
    r.keys.refuse("it has linear-attention layers that gpusol does not know in this family (attn_type_list)");
  return slides ? Mixer::Sliding : Mixer::Full;
}

// Gemma 4's small models look up a short vector for each token and layer.
void add_layer_embedding(LayerReader& r) {
  if (!r.type.starts_with("gemma4")) return;
  const double rows = r.keys.size_or("vocab_size_per_layer_input", r.shape.vocabulary);
  const double size = r.keys.size_or("hidden_size_per_layer_input", 0);
  if (size == 0) return;
  r.parts.back().matrices.push_back({"", 3 * r.shape.hidden * size});
  r.parts.push_back({{.kind = LayerKind::Embedding}, ".", {{"", rows * size}}});
}

void add_usual_layer(LayerReader& r) {
  if (const Mixer mixer = mixer_of(r); mixer == Mixer::Recurrent) {
    add_recurrence(r);
  } else {
    add_attention(r, mixer == Mixer::Sliding);
  }
  add_feed_forward(r);
  add_layer_embedding(r);
}

void add_single_part(LayerReader& r) {
  const std::string_view pattern = text(r.keys.find("hybrid_override_pattern"));
  const auto listed = r.keys.entry(layer_type_keys, r.layer);
  const std::string_view type = listed ? text(*listed) : pattern.substr(std::min(r.layer, pattern.size()), 1);
  if (type == "M" || type == "mamba" || type == "linear_attention") {
    add_recurrence(r);
  } else if (type == "*" || type == "attention" || type == "full_attention") {
    add_attention(r, false);
  } else if (type == "-" || type == "mlp") {
    add_mlp(r, dense_mlp_width(r));
  } else if (type == "E" || type == "moe") {
    add_experts(r);
  } else {
    r.keys.refuse("its layer {} is of a kind that gpusol does not know (hybrid_override_pattern: '{}')",
                  r.layer, type);
  }
}

void add_searched_layer(LayerReader& r) {
  const Json block = r.keys.entry("block_configs", r.layer).value_or(Json{});
  const double hidden = r.shape.hidden;
  const auto is_whole = [&](const Json& part, Reading size) {
    if (value_or(part["no_op"], false)) return false;
    if (value_or(part["replace_with_linear"], false)) {
      r.parts.push_back(
          {{.kind = LayerKind::Mlp}, "self_attn mlp", {{"linear_attn linear_mlp", hidden * hidden}}});
      return false;
    }
    if (size.value_or(0) <= 0 || part["window_length"].is_number() || part["sparsify"].is_array())
      r.keys.refuse("its layer {} is of a kind that gpusol does not know (block_configs)", r.layer);
    return r.keys.problem().empty();
  };
  if (const Reading group = number(block["attention"]["n_heads_in_group"]);
      is_whole(block["attention"], group))
    add_grouped_attention(r, r.keys.size("num_attention_heads") / *group);
  if (const Reading factor = number(block["ffn"]["ffn_mult"]); is_whole(block["ffn"], factor))
    add_mlp(r, 256 * std::ceil(std::floor(2 * *factor * hidden / 3) / 256));
}

void add_layer(LayerReader& r) {
  switch (r.family.plan) {
    case LayerPlan::Usual: add_usual_layer(r); break;
    case LayerPlan::OnePartEach: add_single_part(r); break;
    case LayerPlan::OnlyRecurrent: add_recurrence(r); break;
    case LayerPlan::Searched: add_searched_layer(r); break;
    case LayerPlan::SideBySide:
      add_recurrence(r);
      add_attention(r, false);
      add_feed_forward(r);
      break;
    case LayerPlan::Compressed:
      add_compressed_attention(r);
      add_feed_forward(r);
      break;
    case LayerPlan::TwoPerExperts:
      for (int half = 0; half < 2; ++half) {
        add_attention(r, false);
        add_mlp(r, dense_mlp_width(r));
      }
      add_experts(r);
      break;
  }
}

bool ends_in_all_reduce(const LayerPart& part) {
  constexpr std::array riders{LayerKind::Indexer, LayerKind::CompressedAttention, LayerKind::SharedExperts,
                              LayerKind::Embedding};
  return part.active_share > 0 && !std::ranges::contains(riders, part.group.kind);
}

bool add_to_groups(const LayerPart& part, LayerGroups& groups) {
  LayerGroup layer = part.group;
  for (const Matrix& matrix : part.matrices) layer.weights += matrix.weights;
  layer.active_weights = layer.weights * part.active_share;
  for (LayerGroup& group : groups) {
    LayerGroup joined = layer;
    joined.count = group.count;
    joined.weights = group.weights;
    joined.active_weights = group.active_weights;
    if (joined != group || (group.active_weights > 0) != (layer.active_weights > 0)) continue;
    ++group.count;
    group.weights += layer.weights;
    group.active_weights += layer.active_weights;
    return true;
  }
  return groups.add(layer);
}

}  // namespace

std::vector<std::vector<LayerPart>> read_layers(ConfigKeys& keys, const Family& family, ModelShape& shape) {
  LayerReader reader{keys, family, shape, text(keys.find("model_type"))};
  std::vector<std::vector<LayerPart>> layers;
  for (; static_cast<double>(reader.layer) < shape.layers && keys.problem().empty(); ++reader.layer) {
    add_layer(reader);
    for (const LayerPart& part : reader.parts) {
      if (!add_to_groups(part, shape.groups)) keys.refuse("it has more kinds of layers than gpusol can keep");
      if (ends_in_all_reduce(part)) ++shape.sublayers;
    }
    layers.push_back(std::exchange(reader.parts, {}));
  }
  // Parts that run side by side share their all-reduce.
  if (family.plan == LayerPlan::SideBySide || keys.flag("enable_moe_block") ||
      shape.sublayers == 2 * shape.layers)
    shape.sublayers = 0;
  return layers;
}

}  // namespace gpusol
