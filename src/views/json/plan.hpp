#pragma once

#include <span>

#include "analysis/plan/step_check.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

std::string_view plan_json(JsonWriter& json, const planning::Plan& plan, const Notices& notices);
std::string_view step_check_json(JsonWriter& json, std::span<const planning::StepCheck> results,
                                 const Notices& notices);

}  // namespace gpusol
