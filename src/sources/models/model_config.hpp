#pragma once

#include "base/result.hpp"
#include "model/language_model.hpp"

namespace gpusol {

/// The texts of a model's files, as Hugging Face has them. Only the first is needed.
struct ModelFiles {
  std::string_view config;        ///< config.json
  std::string_view quantization;  ///< hf_quant_config.json
  std::string_view index;         ///< model.safetensors.index.json
};

/// With `weights`, the model is converted to that type, and a quantization that is not known is no error.
Result<Model> parse_model_config(const ModelFiles& files, std::optional<Storage> weights = {});

}  // namespace gpusol
