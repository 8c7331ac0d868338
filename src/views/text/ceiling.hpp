#pragma once

#include "analysis/ceiling/estimate.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string ceiling_text(const ServingEstimate& estimate, bool explains);
std::string ceiling_text(const TrainingEstimate& estimate, bool explains);

std::string gpu_list_text(std::span<const NamedDatasheet> gpus);

/// The line that names a model and gives its size.
std::string model_line(std::string_view name, const ModelShape& shape);

}  // namespace gpusol
