#include "views/text/profile.hpp"

#include <fmt/ranges.h>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "views/text/format.hpp"
#include "views/text/not_checked.hpp"
#include "views/text/notices.hpp"
#include "views/text/profile_tables.hpp"
#include "views/text/table.hpp"

namespace gpusol::profiling {
namespace {

std::string finding_text(const ProfileFinding& finding, const Profile& profile) {
  const std::string indent(9, ' ');
  std::string text = wrapped(fmt::format("{:<9}", severity_names.at(std::to_underlying(finding.severity))),
                             fmt::format("{} ({})", finding.title, circumstances_of(finding))) +
                     wrapped(indent, finding.summary);
  if (!finding.where.empty()) text += wrapped(indent + "Where: ", finding.where);
  text += wrapped(indent + "→ ", finding.advice);
  if (const std::string hint = viewer_hint(finding, profile); !hint.empty())
    text += wrapped(indent + "Longest case: ", hint);
  return text + '\n';
}

// Ends in an empty line, unless it has no rows.
std::string table_text(const ProfileTable& table, std::size_t rows, bool shows_details = false) {
  if (table.rows.empty()) return {};
  std::vector<TextTable::Heading> headings;
  headings.reserve(table.headings.size());
  for (const auto title : table.headings)
    headings.push_back({std::string{title}, headings.size() < table.name_columns ? TextTable::Kind::Name
                                                                                 : TextTable::Kind::Figure});
  TextTable text{std::move(headings)};
  for (const auto& [cells, detail] : table.rows | std::views::take(rows)) {
    std::vector<std::string> texts;
    for (const ProfileCell& cell : cells | std::views::take(table.headings.size()))
      texts.push_back(cell.text);
    text.add_row(std::move(texts));
    if (shows_details && !detail.empty()) text.add_note(detail);
  }
  return text.render() +
         (table.rows.size() > rows ? fmt::format("and {} more\n\n", table.rows.size() - rows) : "\n");
}

std::string split_text(const Profile& profile) {
  const ProfileTable split = split_table(profile);
  TextTable table{
      {{std::string{split.title}, TextTable::Kind::Name}, {"Time"}, {"Share"}, {"", TextTable::Kind::Name}}};
  for (const auto& [cells, detail] : split.rows)
    table.add_row({cells[0].text, cells[1].text, cells[2].text, bar(cells[2].order.value_or(0), 30)});
  return split.rows.empty() ? "" : table.render() + '\n';
}

std::string changes_text(std::string_view title, std::span<const TimeChange> changes) {
  TextTable table{{{std::string{title}, TextTable::Kind::Name}, {"A"}, {"B"}, {"Change"}}};
  for (const TimeChange& change : changes) {
    const Reading difference = change.difference_ns();
    table.add_row({change.title, time_text(change.a_ns), time_text(change.b_ns),
                   (difference.value_or(0) > 0 ? "+" : "") + time_text(difference)});
  }
  return changes.empty() ? "" : '\n' + table.render();
}

}  // namespace
}  // namespace gpusol::profiling

namespace gpusol {

std::string profile_text(const profiling::Profile& profile, std::size_t rows, bool explains) {
  using namespace profiling;
  const GpuProfile& gpu = profile.gpus[profile.shown];
  std::string text = wrapped("", profile.verdict) + '\n';
  for (const ProfileFinding& finding : profile.findings) text += finding_text(finding, profile);
  text += split_text(profile) + table_text(ranks_table(profile), std::max<std::size_t>(rows, 16));
  text += wrapped("", fmt::format("{}. {}", coverage_of(profile), tables_preface(profile))) + '\n';
  text += table_text(operators_table(gpu), rows) + table_text(shapes_table(gpu), (rows + 1) / 2, true) +
          table_text(kernels_table(gpu), rows) + table_text(collectives_table(gpu), rows) +
          table_text(copies_table(gpu), rows) + table_text(cpu_table(gpu), rows);
  if (!profile.not_checked.empty()) text += not_checked_text(profile.not_checked, explains) + '\n';
  text += notices_text(profile.notices);
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

std::string profile_comparison_text(const profiling::ProfileComparison& comparison,
                                    std::span<const std::string> names) {
  using namespace profiling;
  const auto largest = [](std::span<const TimeChange> changes) {
    return changes.first(std::min<std::size_t>(changes.size(), 8));
  };
  const std::string text =
      wrapped("A  ", names.front()) + wrapped("B  ", names.back()) + '\n' + wrapped("", comparison.verdict) +
      changes_text(comparison.is_per_step ? "Part of a step" : "Part", comparison.parts) +
      changes_text("Operator", largest(comparison.operators)) +
      changes_text("Kernel", largest(comparison.kernels));
  std::string findings;
  for (const auto& [label, list] : {std::pair{"Fixed: ", &comparison.went},
                                    {"New: ", &comparison.came},
                                    {"Still there: ", &comparison.stayed}}) {
    if (!list->empty())
      findings +=
          wrapped(label, fmt::format("{}.", fmt::join(*list | std::views::transform(&Finding::title), "; ")));
  }
  if (!comparison.undecided.empty())
    findings += wrapped("Found in one, and not checked in the other: ",
                        fmt::format("{}.", fmt::join(comparison.undecided, ", ")));
  findings += notices_text({.warnings = comparison.warnings});
  return findings.empty() ? text : text + '\n' + findings;
}

}  // namespace gpusol
