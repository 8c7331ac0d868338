#pragma once

#include "analysis/sizing/sizing.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view sizing_json(JsonWriter& json, const Sizing& sizing);

}  // namespace gpusol
