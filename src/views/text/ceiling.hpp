#pragma once

#include "analysis/ceiling/estimate.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string ceiling_text(const ServingEstimate& estimate, bool explains);
std::string ceiling_text(const TrainingEstimate& estimate, bool explains);

}  // namespace gpusol
