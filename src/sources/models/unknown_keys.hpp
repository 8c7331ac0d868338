#pragma once

#include "model/language_model.hpp"
#include "sources/models/config_keys.hpp"
#include "sources/models/families.hpp"

namespace gpusol {

/// Once the layers are read: why a key that nothing has read may change the model's size, or nothing.
std::string unknown_structure(const ConfigKeys& keys, const Family& family, const ModelShape& shape);

}  // namespace gpusol
