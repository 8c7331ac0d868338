#pragma once

#include <string>
#include <vector>

#include "base/cell_splitter.hpp"

namespace gpusol {

/// A table's separator and the names of its columns.
struct TableHeader {
  char separator = ',';
  std::vector<std::string> names;

  friend auto operator<=>(const TableHeader&, const TableHeader&) = default;
};

/// Splits a table's lines into a cell for each column, where a tool or a script has put in more or fewer.
class RowSplitter {
 public:
  explicit RowSplitter(const TableHeader& header);

  /// Null if the line has another number of cells. They are valid until the next call.
  const std::vector<std::string_view>* split(std::string_view line);

  /// The words that a wrapper put before the last line, in a table that is separated by spaces.
  [[nodiscard]] std::string_view words_before() const { return words_before_; }
  [[nodiscard]] bool quote_left_open() const { return splitter_.quote_left_open(); }

 private:
  bool fit_words(std::vector<std::string_view>& cells);
  bool fit_cells(std::vector<std::string_view>& cells);

  char separator_;
  std::size_t width_;
  bool has_entity_ = false, ends_with_command_ = false, starts_with_time_ = false;
  CellSplitter splitter_;
  std::string_view words_before_;
  std::string last_time_;
};

}  // namespace gpusol
