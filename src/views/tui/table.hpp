#pragma once

#include <functional>
#include <span>

#include "views/tui/line.hpp"

namespace gpusol::tui {

struct Column {
  Line title;
  int width;       ///< The least that it takes.
  int importance;  ///< When the table is too narrow, the lowest goes first.
  /// The row's cell, which is then brought to the width.
  std::function<Line(std::size_t row, int width)> cell;
  int growth = 0;  ///< Its part of the room to spare. A column without any is set flush right.
  int max_width = 1000;
};

/// Columns that fill a width.
class Table {
 public:
  Table(std::vector<Column> columns, int width);

  [[nodiscard]] Line heading() const;
  [[nodiscard]] Line row(std::size_t row) const;

 private:
  [[nodiscard]] Line line(const std::function<Line(const Column&)>& cell) const;

  std::vector<Column> columns_;
  int width_;
  int gap_;
};

/// Moves a window of `shown` rows as little as it takes to have the chosen one.
int first_row_shown(int first, int chosen, int shown, int count);

/// "3-10 of 64", and nothing when all are shown.
Line range_shown(int first, int shown, int count);

}  // namespace gpusol::tui
