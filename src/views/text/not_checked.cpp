#include "views/text/not_checked.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "views/text/format.hpp"

namespace gpusol {
namespace {

void add_id_once(std::vector<std::string_view>& ids, std::string_view id) {
  if (!std::ranges::contains(ids, id)) ids.push_back(id);
}

std::string not_checked_line(std::span<const NotChecked> entries) {
  std::vector<std::string_view> ids;
  for (const NotChecked& entry : entries) add_id_once(ids, entry.id);
  for (std::size_t named = ids.size();; --named) {
    const std::string line =
        fmt::format("Not checked: {}{}. --explain says why.", fmt::join(std::span{ids}.first(named), ", "),
                    named < ids.size() ? fmt::format(" and {} more", ids.size() - named) : "");
    if (line.size() <= page_width || named == 1) return line + '\n';
  }
}

std::string not_checked_reasons(std::span<const NotChecked> entries) {
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> by_reason;
  for (const NotChecked& entry : entries) {
    auto same = std::ranges::find(by_reason, entry.reason, &decltype(by_reason)::value_type::first);
    if (same == by_reason.end()) same = by_reason.insert(same, {entry.reason, {}});
    add_id_once(same->second, entry.id);
  }
  std::string text = "Not checked\n";
  for (const auto& [reason, ids] : by_reason)
    text += wrapped("  - ", fmt::format("{}: {}.", fmt::join(ids, ", "), reason));
  return text;
}

}  // namespace

std::string not_checked_text(std::span<const NotChecked> entries, bool explains) {
  if (entries.empty()) return {};
  return explains ? not_checked_reasons(entries) : not_checked_line(entries);
}

}  // namespace gpusol
