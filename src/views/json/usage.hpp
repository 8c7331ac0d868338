#pragma once

#include "analysis/usage/usage_report.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view usage_json(JsonWriter& json, const UsageReport& report);

}  // namespace gpusol
