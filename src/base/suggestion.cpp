#include "base/suggestion.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// The fewest edits that make `part` a part of `whole`.
std::size_t edits_to_fit(std::string_view part, std::string_view whole) {
  std::vector<std::size_t> row(whole.size() + 1);
  for (const char c : part) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at)
      diagonal = std::exchange(
          row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + (c == whole[at - 1] ? 0 : 1)}));
  }
  return std::ranges::min(row);
}

}  // namespace

std::string bare_name(std::string_view name) {
  return lower_case(name) | std::views::filter([](char c) { return is_letter(c) || is_digit(c); }) |
         std::ranges::to<std::string>();
}

std::string suggestion(std::string_view wrong, std::span<const std::string> names) {
  const std::string sought = bare_name(wrong.substr(wrong.rfind('/') + 1).substr(0, 200));
  std::size_t min_count = (sought.size() + 2) / 3;
  std::vector<std::string> best;
  for (const std::string& name : names) {
    const std::size_t edits = edits_to_fit(sought, bare_name(name));
    if (edits < min_count) best.clear();
    if (edits <= min_count) best.push_back(fmt::format("'{}'", name));
    min_count = std::min(min_count, edits);
  }
  return best.empty() || sought.empty()
             ? ""
             : fmt::format(" Did you mean {}?", fmt::join(best | std::views::take(5), " or "));
}

}  // namespace gpusol
