#pragma once

#include "analysis/report/comparison.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view comparison_json(JsonWriter& json, const Comparison& comparison,
                                 std::span<const std::string> a_files, std::span<const std::string> b_files);

}  // namespace gpusol
