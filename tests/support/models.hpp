#pragma once

#include "model/serving.hpp"

// Language models that are simple enough to work out by hand.
namespace gpusol::made_up {

inline constexpr ModelShape dense_shape{.hidden = 4096,
                                        .layers = 32,
                                        .vocabulary = 128'000,
                                        .heads = 32,
                                        .kv_heads = 8,
                                        .head_size = 128,
                                        .mlp_width = 14'336};

inline constexpr double dense_layer_weights = (2.0 * 4096 * 128 * (32 + 8)) + (3.0 * 4096 * 14'336);
inline constexpr double dense_head_weights = 128'000.0 * 4096;

/// Each token goes to two of eight experts.
constexpr ModelShape shape_with_experts(double width) {
  ModelShape shape = dense_shape;
  shape.expert_layers = shape.layers;
  shape.experts = 8;
  shape.experts_per_token = 2;
  shape.expert_width = width;
  return shape;
}

constexpr ModelShape shape_with_window(double positions) {
  ModelShape shape = dense_shape;
  shape.window = positions;
  shape.window_layers = shape.layers;
  return shape;
}

}  // namespace gpusol::made_up
