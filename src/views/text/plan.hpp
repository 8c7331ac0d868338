#pragma once

#include "analysis/plan/step_check.hpp"

// A plan for the terminal, and the cells of its tables, which the page has too.
namespace gpusol {

/// The saving and the largest actions, a line for every workload, and then the most wasteful in full.
std::string plan_text(const planning::Plan& plan, const Notices& notices);
std::string step_check_text(std::span<const planning::StepCheck> results, const Notices& notices);

inline constexpr auto overview_headings =
    std::to_array<std::string_view>({"Name", "Kind", "GPUs", "Peak", "Verdict", "Target", "Idle GPU-hours"});
std::vector<std::string> overview_cells(const planning::WorkloadPlan& own);

inline constexpr auto resource_headings =
    std::to_array<std::string_view>({"Resource", "Allocated", "Mean", "p95", "Max", "Verdict", "Target"});
std::vector<std::string> resource_cells(std::string_view title, const planning::Resource& resource);

inline constexpr auto day_names =
    std::to_array<std::string_view>({"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"});

std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace gpusol
