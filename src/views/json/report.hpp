#pragma once

#include "analysis/report/report.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view report_json(JsonWriter& json, const Report& report);

}  // namespace gpusol
