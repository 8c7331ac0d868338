#pragma once

#include "analysis/profile/comparison.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// Writes the members of `profile_json` into an open object.
void write_profile(JsonWriter& json, const profiling::Profile& profile, bool is_for_page);

/// For a saved page, the longest tables are cut.
std::string_view profile_json(JsonWriter& json, const profiling::Profile& profile, bool is_for_page = false);

/// `names` are those of the two profiles.
std::string_view profile_comparison_json(JsonWriter& json, const profiling::ProfileComparison& comparison,
                                         std::span<const std::string> names);

}  // namespace gpusol
