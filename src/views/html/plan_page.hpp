#pragma once

#include "analysis/plan/plan.hpp"

namespace gpusol {

inline constexpr std::string_view plan_page_start = "<!doctype html>\n<!-- gpusol plan -->";

/// Markup without scripts or inline styles, which the agent's page can take in.
std::string plan_markup(const planning::Plan& plan, const Notices& notices);

std::string plan_page(const planning::Plan& plan, const Notices& notices);

}  // namespace gpusol
