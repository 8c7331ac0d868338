#include "store/read_issues.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace gpusol {
namespace {

struct Kind {
  const char* id;
  const char* message;
};

// In the order of LeftOut.
constexpr auto kinds = std::to_array<Kind>({
    {"other-line", "lines that hold no GPU figures"},
    {"repeated-header", "repeated headers"},
    {"malformed-row", "rows that do not have the expected shape"},
    {"cut-off", "a last line that is cut off"},
    {"not-available", "values that are N/A or empty"},
    {"blank-marker", "DCGM's markers for a blank value"},
    {"not-a-number", "values that are not a number in their column's unit"},
    {"unknown-unit", "values that could be in either of two units"},
    {"out-of-range", "impossible values"},
    {"stuck-counters", "samples of counters that all read 0 on a busy GPU"},
    {"stale-counters", "samples of counters that stand still at a busy level on an idle GPU"},
    {"bad-time", "rows whose time is unreadable or far from its neighbours'"},
    {"repeated-time", "samples that repeat the time of the one before"},
    {"clock-jump", "backward jumps of the clock (later times are moved up to follow on)"},
    {"gap", "gaps between samples, which count as no data"},
    {"incomplete-round",
     "rows of samples that lack a GPU's row, so that it is not known which GPU they are for"},
});
static_assert(kinds.size() == std::to_underlying(LeftOut::IncompleteRound) + 1);

}  // namespace

void ReadIssues::note(std::string id, std::string message) {
  if (!std::ranges::contains(notes_, id, &Note::id)) notes_.emplace_back(std::move(id), std::move(message));
}

void ReadIssues::add(const ReadIssues& other) {
  for (const auto [kind, entry] : std::views::enumerate(other.entries_)) {
    if (entry.count > 0) count(static_cast<LeftOut>(kind), entry.first_line, entry.count);
  }
  for (const auto& [id, message] : other.notes_) note(id, message);
}

void ReadIssues::add_to(Notices& notices) const {
  for (const auto [kind, entry] : std::views::zip(kinds, entries_)) {
    if (entry.count == 0) continue;
    notices.warnings.push_back({.id = kind.id,
                                .source = source_,
                                .message = kind.message,
                                .count = entry.count,
                                .first_line = entry.first_line});
  }
  for (const auto& note : notes_) {
    if (!std::ranges::contains(notices.notes, note.message, &Note::message)) notices.notes.push_back(note);
  }
}

}  // namespace gpusol
