#pragma once

#include "analysis/report/comparison.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string comparison_text(const Comparison& comparison, std::span<const std::string> a_files,
                            std::span<const std::string> b_files);

}  // namespace gpusol
