#pragma once

#include "analysis/profile/comparison.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view profile_json(JsonWriter& json, const profiling::Profile& profile);

/// `names` are those of the two profiles.
std::string_view profile_comparison_json(JsonWriter& json, const profiling::ProfileComparison& comparison,
                                         std::span<const std::string> names);

}  // namespace gpusol
