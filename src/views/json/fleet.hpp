#pragma once

#include "analysis/fleet/fleet_map.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view fleet_json(JsonWriter& json, const FleetMap& map);

}  // namespace gpusol
