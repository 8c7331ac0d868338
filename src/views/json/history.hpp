#pragma once

#include "analysis/series/trends.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view history_json(JsonWriter& json, const Trends& trends, const Notices& notices);

}  // namespace gpusol
