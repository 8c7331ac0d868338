#include "views/text/plan.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "analysis/plan/wording.hpp"
#include "analysis/plan/words.hpp"
#include "base/utf8.hpp"
#include "views/text/format.hpp"
#include "views/text/notices.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace planning {
namespace {

constexpr std::size_t max_lines = 40, max_in_full = 5, max_actions = 10;

constexpr auto overview_headings =
    std::to_array<std::string_view>({"Name", "Kind", "GPUs", "Peak", "Verdict", "Target", "Idle GPU-hours"});

constexpr auto resource_headings =
    std::to_array<std::string_view>({"Resource", "Allocated", "Mean", "p95", "Max", "Verdict", "Target"});

constexpr auto day_names = std::to_array<std::string_view>({"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"});

std::vector<std::string> overview_cells(const WorkloadPlan& own) {
  const Resource& gpu = own.resources[GpuResource];
  return {own.demand->name,
          std::string{kind_names.at(std::to_underlying(own.kind))},
          size_words(gpu.allocated),
          fixed(gpu.max, 1),
          std::string{verdict_names.at(std::to_underlying(gpu.verdict))},
          size_words(gpu.target),
          whole_number(own.wasted_hours().gpu_hours)};
}

std::vector<std::string> resource_cells(std::string_view title, const Resource& r) {
  std::string name = r.unit == "GPUs" ? "GPUs" : fmt::format("{}, {}", title, r.unit);
  if (r.unit.starts_with('%')) name = "KV cache, %";
  return {name,
          size_words(r.allocated),
          rounded(r.mean),
          rounded(r.p95),
          rounded(r.max),
          std::string{verdict_names.at(std::to_underlying(r.verdict))},
          size_words(r.target)};
}

TextTable table_with(const auto& titles, std::size_t indent) {
  std::vector<TextTable::Heading> headings;
  headings.reserve(titles.size());
  for (const auto& title : titles)
    headings.emplace_back(std::string{title},
                          headings.empty() ? TextTable::Kind::Name : TextTable::Kind::Figure);
  return TextTable{std::move(headings), indent};
}

std::string action_text(const Advice& action, std::ptrdiff_t number, const Plan& plan) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string indent(lead.size(), ' ');
  const std::string saving = saving_words(action, plan.options);
  std::string text = '\n' + wrapped(lead, action.title) +
                     wrapped(indent, fmt::format("{}{}Owner: {}.", saving, saving.empty() ? "" : " ",
                                                 owner_of(action.subject))) +
                     wrapped(indent, action.summary);
  for (const Step& step : action.steps) {
    text += wrapped(indent + "→ ", step.text);
    for (const auto line : lines_of(step.settings))
      text += fmt::format("{}    {}\n", indent, printable(line));
  }
  return text;
}

std::string heat_map(const WorkloadPlan& own) {
  const Reading top = own.resources[GpuResource].allocated;
  if (!own.off_peak || top.value_or(0) <= 0) return {};
  constexpr std::array shades{"··", "░░", "▒▒", "▓▓", "██"};
  std::string text = fmt::format("Week     {:<12}{:<12}{:<12}{:<12} ██ is {}\n", "00:00", "06:00", "12:00",
                                 "18:00", amount_words(top, "GPUs"));
  for (const auto [name, day] : std::views::zip(day_names, own.week | std::views::chunk(24))) {
    text += fmt::format("    {}  ", name);
    for (const Reading load : day)
      text += load ? shades.at(std::clamp<long>(std::lround((*load / *top * 4) + 0.3), 0, 4)) : "  ";
    text += '\n';
  }
  return text;
}

std::string workload_text(const WorkloadPlan& own, const Plan& plan) {
  TextTable table = table_with(resource_headings, 2);
  for (std::set<std::string_view> said{""};
       const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.mean) continue;
    table.add_row(resource_cells(title, resource));
    if (said.insert(resource.note).second) table.add_note(resource.note + '.');
  }
  std::string text =
      '\n' + wrapped("", own.demand->name) + wrapped("  ", description_of(own)) + table.render();
  for (std::string_view last; const auto& [title, words] : facts_of(own, plan))
    text += wrapped(fmt::format("{:<9}", std::exchange(last, title) == title ? "" : title), words);
  return text + heat_map(own);
}

}  // namespace
}  // namespace planning

std::vector<std::string_view> lines_of(std::string_view text) {
  return text | std::views::split('\n') |
         std::views::transform([](auto line) { return std::string_view{line}; }) |
         std::ranges::to<std::vector>();
}

std::string plan_text(const planning::Plan& plan, const Notices& notices) {
  using namespace planning;
  std::string text = wrapped("", planning::headline_of(plan));
  for (const std::string& sentences : summary_of(plan)) text += wrapped("", sentences);
  const auto actions = plan.actions();
  for (const auto [at, action] : actions | std::views::take(max_actions) | std::views::enumerate)
    text += action_text(*action, at + 1, plan);
  if (actions.size() > max_actions) text += fmt::format("\n--json has all {} actions.\n", actions.size());
  TextTable table = table_with(overview_headings, 0);
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_lines))
    table.add_row(overview_cells(own));
  if (plan.workloads.size() > 1) text += '\n' + table.render();
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_in_full))
    text += workload_text(own, plan);
  if (plan.workloads.size() > max_in_full)
    text += fmt::format("\n--json and --csv have the details of all {}.\n", plan.workloads.size());
  const std::string notes = notices_text(notices);
  return notes.empty() ? text : text + '\n' + notes;
}

std::string step_check_text(std::span<const planning::StepCheck> results, const Notices& notices) {
  using namespace planning;
  std::string text = results.empty() ? "That plan has no step to check.\n" : "";
  for (const StepCheck& result : results) {
    text +=
        wrapped(fmt::format("{:<11}", decision_names.at(std::to_underlying(result.decision))), result.name);
    for (const std::string& reason : result.reasons) text += wrapped(std::string(11, ' '), reason + '.');
    for (const std::string& step : result.next_steps)
      text += wrapped(std::string(11, ' ') + "→ ", step + '.');
  }
  return text + notices_text(notices);
}

}  // namespace gpusol
