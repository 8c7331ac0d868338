#pragma once

#include "analysis/profile/comparison.hpp"

namespace gpusol {

/// Each table has at most `rows` rows. With `explains`, it says why rules were not checked.
std::string profile_text(const profiling::Profile& profile, std::size_t rows, bool explains);

/// `names` are those of the two profiles.
std::string profile_comparison_text(const profiling::ProfileComparison& comparison,
                                    std::span<const std::string> names);

}  // namespace gpusol
