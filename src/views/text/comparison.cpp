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

std::string winner_sentence(const Comparison& comparison) {
  const auto rate = std::ranges::find(comparison.changes, "throughput", &Change::key);
  if (rate == comparison.changes.end() || !rate->change_pct())
    return "The runs have no throughput in common. `gpusol run --progress` records it.";
  const auto significant = rate->is_significant();
  if (significant == false) return "B is as fast as A, within noise.";
  return fmt::format(
      "B's throughput is {} {} than A's{}.", percent(std::abs(*rate->change_pct())),
      *rate->change_pct() > 0 ? "higher" : "lower",
      significant ? ", which is more than noise" : ". A run is too short to tell that from noise");
}

}  // namespace

std::string comparison_text(const Comparison& comparison, std::span<const std::string> names) {
  TextTable table{{{"", TextTable::Kind::Name}, {"A"}, {"B"}, {"Change"}, {"", TextTable::Kind::Name}}};
  for (const Change& change : comparison.changes) {
    const auto significant = change.is_significant();
    const char* verdict = significant.value_or(false) ? "more than noise" : "within noise";
    table.add_row({change.rate_unit.empty() ? std::string{change.title}
                                            : fmt::format("{}, {}", change.title, change.rate_unit),
                   with_unit(change.a, change.unit), with_unit(change.b, change.unit), difference_of(change),
                   significant ? verdict : ""});
  }
  const std::string text = wrapped("A  ", names.front()) + wrapped("B  ", names.back()) + '\n' +
                           wrapped("", winner_sentence(comparison)) + '\n' + table.render();
  std::string findings;
  for (const auto& [title, list] :
       {std::pair{"Went    ", &comparison.went}, std::pair{"Came    ", &comparison.came},
        std::pair{"Stayed  ", &comparison.stayed}}) {
    for (const Finding& finding : *list)
      findings += wrapped(title, fmt::format("{}: {}", finding.title, finding.summary));
  }
  if (!comparison.undecided.empty())
    findings += wrapped("Unknown ", fmt::format("{}: found in one run, and not checked in the other.",
                                                fmt::join(comparison.undecided, ", ")));
  return text + (findings.empty() ? "" : "\n") + findings;
}

}  // namespace gpusol
