#pragma once

#include <span>

#include "analysis/findings/finding.hpp"

namespace gpusol {

/// One line that names as many as fit, or with `explains` all of them with their reasons. Empty if there are
/// none.
std::string not_checked_text(std::span<const NotChecked> entries, bool explains);

}  // namespace gpusol
