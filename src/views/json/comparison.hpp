#pragma once

#include "analysis/report/comparison.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// `names` are those of A and B.
std::string_view comparison_json(JsonWriter& json, const Comparison& comparison,
                                 std::span<const std::string> names);

}  // namespace gpusol
