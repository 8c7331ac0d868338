#include "views/text/comparison.hpp"

#include <fmt/ranges.h>

#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string difference_of(const Change& change) {
  if (!change.difference()) return "-";
  if (change.unit == Unit::Percent) return fmt::format("{:+.1f} points", *change.difference());
  return change.change_pct() ? fmt::format("{:+.1f}%", *change.change_pct()) : "-";
}

std::string side_line(std::string_view lead, std::span<const std::string> files) {
  return wrapped(
      lead, fmt::format("{}{}", files.size() > 1 ? fmt::format("the mean of {} runs: ", files.size()) : "",
                        fmt::join(files, ", ")));
}

}  // namespace

std::string comparison_text(const Comparison& comparison, std::span<const std::string> a_files,
                            std::span<const std::string> b_files) {
  TextTable table{{{"", TextTable::Kind::Name}, {"A"}, {"B"}, {"Change"}, {"", TextTable::Kind::Name}}};
  for (const Change& change : comparison.changes) {
    const auto significant = change.is_significant();
    const char* verdict = significant.value_or(false) ? "more than noise" : "within noise";
    table.add_row({change.rate_unit.empty() ? std::string{change.title}
                                            : fmt::format("{}, {}", change.title, change.rate_unit),
                   with_unit(change.a, change.unit), with_unit(change.b, change.unit), difference_of(change),
                   significant ? verdict : ""});
  }
  std::string text =
      side_line("A  ", a_files) + side_line("B  ", b_files) + '\n' + wrapped("", comparison.verdict);
  for (const Note& note : comparison.notes) text += wrapped("* ", note.message);
  text += '\n' + table.render();
  std::string findings;
  for (const auto& [title, list] :
       {std::pair{"Fixed   ", &comparison.went}, std::pair{"New     ", &comparison.came},
        std::pair{"Still   ", &comparison.stayed}}) {
    for (const Finding& finding : *list) {
      const bool was_no_fault = list == &comparison.went && finding.severity == Severity::Info;
      findings +=
          wrapped(was_no_fault ? "Gone    " : title, fmt::format("{}: {}", finding.title, finding.summary));
    }
  }
  if (!comparison.undecided.empty())
    findings += wrapped("Unknown ", fmt::format("{}: found in one run, and not checked in the other.",
                                                fmt::join(comparison.undecided, ", ")));
  return text + (findings.empty() ? "" : "\n") + findings;
}

}  // namespace gpusol
