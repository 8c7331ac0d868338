#pragma once

#include "analysis/plan/step_check.hpp"

namespace gpusol {

/// The saving and the largest actions, a line for every workload, and then the most wasteful in full.
std::string plan_text(const planning::Plan& plan, const Notices& notices);
std::string step_check_text(std::span<const planning::StepCheck> results, const Notices& notices);

std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace gpusol
