#pragma once

#include "analysis/report/report.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// For a saved page, it also has the signals over time, and of very many GPUs only a few figures of each.
std::string_view report_json(JsonWriter& json, const Report& report, bool is_for_page = false);

}  // namespace gpusol
