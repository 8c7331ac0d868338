#pragma once

#include "model/language_model.hpp"
#include "sources/models/config_keys.hpp"
#include "sources/models/families.hpp"

// A config's layers, matrix by matrix.
namespace gpusol {

struct Matrix {
  /// What checkpoints call it inside its module, with spaces between the spellings. One without a name is
  /// never quantized, such as a router or a convolution.
  std::string_view names;
  double weights;
};

/// The attention, recurrence, MLP or experts of one layer.
struct LayerPart {
  LayerGroup group;          ///< Its weights are those of the matrices.
  std::string_view modules;  ///< What checkpoints call it. "." is the layer itself.
  std::vector<Matrix> matrices;
  double active_share = 1;
};

/// Reads the parts of layers, and notes their sizes in the shape's outline. A mistake goes to `keys`.
struct LayerReader {
  ConfigKeys& keys;
  const Family& family;
  ModelShape& shape;
  std::string_view type;
  std::size_t layer = 0;
  std::vector<LayerPart> parts;

  /// Whether the layer is the last of each so many.
  [[nodiscard]] bool ends_period(double period) const {
    return std::fmod(static_cast<double>(layer + 1), period) == 0;
  }
};

// Each of these adds parts to the reader's layer.

/// Grouped, latent or sparse, as the config says.
void add_attention(LayerReader& reader, bool slides);
void add_grouped_attention(LayerReader& reader, double kv_heads);
void add_compressed_attention(LayerReader& reader);

/// The family's kind of it.
void add_recurrence(LayerReader& reader);

void add_mlp(LayerReader& reader, double width);
void add_experts(LayerReader& reader);

/// A dense MLP or experts, as the config says for the layer.
void add_feed_forward(LayerReader& reader);

double dense_mlp_width(LayerReader& reader);

/// The parts of each layer. Sets the shape's groups and outline.
std::vector<std::vector<LayerPart>> read_layers(ConfigKeys& keys, const Family& family, ModelShape& shape);

}  // namespace gpusol
