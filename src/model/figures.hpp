#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/number_format.hpp"
#include "model/metric.hpp"

// A frame's figures and names as people read them.

namespace gpusol {

std::string with_unit(Reading value, Unit unit);

/// A percentage, with "≥" in front of a lower bound.
std::string compute_sol(Reading reading, bool lower_bound);

/// "3", or the start of the id when a GPU has no index.
std::string gpu_label(std::optional<int> index, std::string_view id);

/// The name without "NVIDIA ".
std::string_view short_gpu_name(std::string_view name);

}  // namespace gpusol
