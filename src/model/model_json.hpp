#pragma once

#include "base/json_reader.hpp"
#include "model/language_model.hpp"

namespace gpusol {

/// Reads what `write_model` wrote. Nothing for a model that cannot be.
std::optional<Model> read_model(const Json& json);

}  // namespace gpusol
