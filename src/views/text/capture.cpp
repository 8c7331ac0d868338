#include "views/text/capture.hpp"

#include "analysis/capture/capture.hpp"
#include "base/shell_quoting.hpp"
#include "base/utf8.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string capture_text(const Capture& capture) {
  constexpr std::size_t max_places_of_role = 4;
  const std::string indent(9, ' ');
  std::string text;
  if (capture.trace) text += wrapped("Trace    ", capture.trace_text());
  if (capture.profile) text += wrapped(indent, capture.profile->verdict);
  for (const Finding& finding : capture.overturned)
    text += wrapped(indent, fmt::format("The trace rules out this finding: {} ({}). {}", finding.title,
                                        finding.id, finding.summary));
  // A command stays on one line, so that it can be copied.
  if (capture.trace && !capture.trace->files.empty())
    text += indent + "More: gpusol profile " + printable(shell_quoted(capture.trace->folder)) + '\n';

  text += wrapped("Stacks   ", capture.stacks.text());
  std::array<std::size_t, thread_role_titles.size()> shown{};
  for (const StackPlace& place : capture.stacks.places) {
    const auto role = std::to_underlying(place.role);
    if (place.share_pct < 3 || ++shown.at(role) > max_places_of_role) continue;
    text +=
        wrapped(fmt::format("{}{:<15}{:>4}  ", indent, shown.at(role) == 1 ? thread_role_titles.at(role) : "",
                            percent(place.share_pct)),
                place.where);
  }
  return text;
}

}  // namespace gpusol
