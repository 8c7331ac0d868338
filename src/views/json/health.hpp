#pragma once

#include "analysis/health/health_monitor.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view health_json(JsonWriter& json, const Frame& frame, const NodeHealth& health);

}  // namespace gpusol
