#pragma once

#include "analysis/usage/usage_report.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// A saved page keeps only the groups with the most idle hours.
inline constexpr std::size_t max_page_groups = 5000;

std::string_view usage_json(JsonWriter& json, const UsageReport& report, std::size_t max_groups = SIZE_MAX);

}  // namespace gpusol
