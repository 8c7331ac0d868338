#include "analysis/findings/merge.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr double max_points_apart = 3;
constexpr double max_share_apart = 0.05;
// The ranks of one job start and end up to this far apart.
constexpr Seconds max_time_apart{30};

// A summary's words, without the numbers in it. Digits within a name, as in "eval2", stay.
std::string words_of(std::string_view summary) {
  std::string words;
  while (!summary.empty()) {
    take_while(summary, [](char c) { return is_digit(c) || c == '.' || c == ','; });
    words += take_until(summary, ' ');
    words += ' ';
  }
  return words;
}

bool figures_agree(const Evidence& own, const Evidence& other) {
  if (!own.value || !other.value) return !own.value && !other.value;
  const double apart = std::abs(*own.value - *other.value);
  return apart <= (own.key.ends_with("_pct") ? max_points_apart : max_share_apart * std::abs(*own.value));
}

bool times_agree(const Span& own, const Span& other) {
  if (own.empty() || other.empty()) return own.empty() == other.empty();
  const Seconds slack = std::max(max_time_apart, max_share_apart * own.length());
  return std::chrono::abs(own.from - other.from) <= slack && std::chrono::abs(own.to - other.to) <= slack;
}

bool is_true_of(const Finding& entry, const Finding& other) {
  const auto kind = [](const Finding& of) {
    return std::tie(of.id, of.cause, of.severity, of.sure, of.phase, of.server, of.advice);
  };
  // A leak of host memory is one workload's, whichever GPUs that has.
  return entry.cause != "host" && kind(entry) == kind(other) && times_agree(entry.span, other.span) &&
         std::ranges::equal(entry.evidence, other.evidence, figures_agree);
}

// For each finding, the place of the one that stands for it.
std::vector<std::size_t> choose_entries(const std::vector<Finding>& findings) {
  std::vector<std::size_t> costliest_first(findings.size());
  std::ranges::iota(costliest_first, 0);
  std::ranges::sort(costliest_first, {},
                    [&](std::size_t at) { return std::pair{-findings[at].lost_s.value_or(0), at}; });
  std::map<std::string, std::vector<std::size_t>> entries_by_words;
  std::vector<std::size_t> entry_of(findings.size());
  for (const std::size_t at : costliest_first) {
    auto& entries = entries_by_words[words_of(findings[at].summary)];
    const auto fitting = std::ranges::find_if(
        entries, [&](std::size_t entry) { return is_true_of(findings[entry], findings[at]); });
    entry_of[at] = fitting != entries.end() ? *fitting : entries.emplace_back(at);
  }
  return entry_of;
}

}  // namespace

std::vector<Finding> merge_findings(const std::vector<Finding>& findings) {
  const std::vector<std::size_t> entry_of = choose_entries(findings);
  std::vector<Finding> merged;
  std::map<std::size_t, std::size_t> places;  // Of each entry in `merged`.
  for (std::size_t at = 0; at < findings.size(); ++at) {
    const Finding& entry = findings[entry_of[at]];
    const Finding& own = findings[at];
    const auto [place, is_first] = places.try_emplace(entry_of[at], merged.size());
    Finding& sum = is_first ? merged.emplace_back(entry) : merged[place->second];
    if (is_first) {
      sum.gpus.clear();
      sum.lost_s = sum.judged_s = 0.0;
    }
    sum.gpus.append_range(own.gpus);
    sum.span.add(own.span);
    sum.lost_s = sum.lost_s + own.lost_s;
    sum.judged_s = sum.judged_s + own.judged_s;
    if (own.summary != entry.summary)
      sum.summary = entry.summary + " Each of these GPUs has about the same figures.";
  }
  return merged;
}

}  // namespace gpusol
