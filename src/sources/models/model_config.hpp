#pragma once

#include "base/result.hpp"
#include "model/serving.hpp"

namespace gpusol {

/// From the text of Hugging Face's config.json, and of hf_quant_config.json if there is one. With
/// `weights`, a quantization that is not known is no error.
Result<Model> parse_model_config(std::string_view config, std::string_view quant_config,
                                 std::optional<Storage> weights);

}  // namespace gpusol
