#pragma once

#include "analysis/findings/finding.hpp"

namespace gpusol {

/// Gives GPUs one entry where it is true of each: the same words, advice and time, and figures that are
/// within 3 points or 5% of the entry's, which are those of the GPU that loses the most. Losses add up.
std::vector<Finding> merge_findings(const std::vector<Finding>& findings);

}  // namespace gpusol
