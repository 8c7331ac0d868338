#include "views/tui/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace gpusol::tui {

Table::Table(std::vector<Column> columns, int width)
    : columns_{std::move(columns)}, width_{width}, gap_{width >= 116 ? 2 : 1} {
  const auto spare = [this] {
    int left = width_ + gap_;
    for (const Column& column : columns_) left -= column.width + gap_;
    return left;
  };
  while (columns_.size() > 1 && spare() < 0)
    columns_.erase(std::ranges::min_element(columns_, {}, &Column::importance));
  // Only whole rounds, so that meters of the same kind stay the same length.
  const auto step = [](const Column& column) {
    return std::clamp(column.max_width - column.width, 0, column.growth);
  };
  for (int round = 0;
       (round = std::ranges::fold_left(columns_ | std::views::transform(step), 0, std::plus{})) > 0 &&
       round <= spare();) {
    for (Column& column : columns_) column.width += step(column);
  }
  if (columns_.back().growth > 0) columns_.back().width += std::max(spare(), 0);
}

Line Table::line(const std::function<Line(const Column&)>& cell) const {
  Line line;
  for (const Column& column : columns_) {
    Line text = cell(column);
    if (line.width() > 0) line.repeat(" ", gap_);
    line.add(std::move(column.growth > 0 ? text.fit(column.width) : text.fit_right(column.width)));
  }
  return std::move(line.fit(width_));
}

Line Table::heading() const { return line(&Column::title); }

Line Table::row(std::size_t row) const {
  return line([row](const Column& column) { return column.cell(row, column.width); });
}

int first_row_shown(int first, int chosen, int shown, int count) {
  return std::max(0, std::min({std::max(first, chosen - shown + 1), chosen, count - shown}));
}

Line range_shown(int first, int shown, int count) {
  if (shown >= count || shown <= 0) return {};
  return {fmt::format("{}-{} of {}", first + 1, first + shown, count), Style::Dim};
}

}  // namespace gpusol::tui
