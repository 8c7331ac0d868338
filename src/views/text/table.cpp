#include "views/text/table.hpp"

#include <algorithm>
#include <ranges>

#include "base/utf8.hpp"
#include "views/text/format.hpp"

namespace gpusol {
namespace {

constexpr std::size_t gutter = 2;

}  // namespace

TextTable::TextTable(std::vector<Heading> headings, std::size_t indent) : rows_(1), indent_{indent} {
  for (auto& heading : headings) {
    kinds_.push_back(heading.kind);
    rows_.front().cells.push_back(std::move(heading.title));
  }
}

void TextTable::add_note(std::string_view text) {
  rows_.back().notices += wrapped(std::string(indent_ + 5, ' '), text);
}

std::vector<std::size_t> TextTable::widths() const {
  std::vector<std::size_t> widths(kinds_.size());
  for (const auto& row : rows_) {
    for (auto [width, cell] : std::views::zip(widths, row.cells)) {
      width = std::max(width, display_width(shortened(cell, page_width)));
    }
  }
  const auto room = page_width - indent_ - (gutter * (widths.size() - 1));
  while (std::ranges::fold_left(widths, 0UZ, std::plus{}) > room) {
    std::size_t* widest = nullptr;
    for (auto [width, kind] : std::views::zip(widths, kinds_)) {
      if (kind == Kind::Name && width > 1 && (widest == nullptr || width > *widest)) widest = &width;
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

std::string TextTable::render() const {
  std::string text;
  if (rows_.size() == 1) return text;
  const auto column_widths = widths();
  for (const auto& row : rows_) {
    std::string line(indent_, ' ');
    for (const auto [cell, width, kind] : std::views::zip(row.cells, column_widths, kinds_)) {
      const std::string shown = shortened(cell, width);
      const std::string padding(width - display_width(shown), ' ');
      line.append(kind == Kind::Figure ? padding + shown : shown + padding).append(gutter, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(line).append("\n").append(row.notices);
  }
  return text;
}

}  // namespace gpusol
