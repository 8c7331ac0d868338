#pragma once

#include "analysis/doctor/verification.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string verification_text(const Verification& verification);

}  // namespace gpusol
