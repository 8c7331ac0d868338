#pragma once

#include "analysis/doctor/verification.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view verification_json(JsonWriter& json, const Verification& verification);

}  // namespace gpusol
