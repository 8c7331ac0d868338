#pragma once

#include "analysis/report/comparison.hpp"
#include "views/text/format.hpp"

namespace gpusol {

/// `names` are those of A and B.
std::string comparison_text(const Comparison& comparison, std::span<const std::string> names);

}  // namespace gpusol
