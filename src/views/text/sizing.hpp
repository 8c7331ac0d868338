#pragma once

#include "analysis/sizing/sizing.hpp"

namespace gpusol {

std::string sizing_text(const Sizing& sizing);

}  // namespace gpusol
