#pragma once

#include "analysis/plan/step_check.hpp"
#include "views/text/sentences.hpp"

// A plan in words, for the terminal and for the page.
namespace gpusol {

/// A line for every workload, and then the most wasteful in full.
std::string plan_text(const planning::Plan& plan, const Notices& notices, const TimeFormat& format);
std::string step_check_text(std::span<const planning::StepCheck> results, const Notices& notices);

std::string plan_headline(const planning::Plan& plan);
std::string plan_span(const planning::Plan& plan, const TimeFormat& format);

/// "serving, since an inference server runs in it"
std::string kind_words(const planning::WorkloadPlan& own);

/// The cells of a workload's line and of a resource's, and their titles.
std::vector<std::string> overview_cells(const planning::WorkloadPlan& own, const planning::Plan& plan);
std::vector<std::string> overview_titles(const planning::Plan& plan);
std::vector<std::string> resource_cells(std::string_view title, const planning::Resource& resource);
inline constexpr auto resource_headings =
    std::to_array<std::string_view>({"Resource", "Allocated", "Mean", "p95", "Max", "Verdict", "Target"});

/// The path, its timing, the trend and the budget.
std::vector<Fact> plan_facts(const planning::WorkloadPlan& own, const planning::Plan& plan,
                             const TimeFormat& format);
std::string advice_words(const planning::Advice& advice, const planning::Plan& plan);

inline constexpr auto day_names =
    std::to_array<std::string_view>({"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"});

std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace gpusol
