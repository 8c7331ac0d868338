#pragma once

#include "sources/models/layer_parts.hpp"

namespace gpusol {

/// Sets the model's types and its checkpoint's parts, from a config's quantization_config or from the
/// "quantization" of hf_quant_config.json. `experts` is a type that the config gives the routed experts
/// apart.
Result<> read_quantization(const Json& quantization, std::optional<Storage> experts,
                           std::span<const std::vector<LayerPart>> layers, Model& model);

}  // namespace gpusol
