#pragma once

#include <functional>
#include <span>

#include "analysis/plan/step_check.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

/// Hands over the document in parts, since that of a large fleet would take more memory than its plan.
void write_plan_json(const planning::Plan& plan, const Notices& notices,
                     const std::function<void(std::string_view)>& write,
                     std::size_t max_workloads = SIZE_MAX);

/// A saved page keeps only the most wasteful workloads.
inline constexpr std::size_t max_page_workloads = 1000;

std::string plan_json(const planning::Plan& plan, const Notices& notices,
                      std::size_t max_workloads = SIZE_MAX);

std::string_view step_check_json(JsonWriter& json, std::span<const planning::StepCheck> results,
                                 const Notices& notices);

}  // namespace gpusol
