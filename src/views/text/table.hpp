#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpusol {

/// Columns of text that fit the page. Cells may hold outside text.
class TextTable {
 public:
  enum class Kind : std::uint8_t {
    Figure,  ///< Right-aligned, and never cut.
    Name,    ///< Left-aligned. The widest of these is cut when the page is too narrow.
  };
  struct Heading {
    std::string title;
    Kind kind = Kind::Figure;
  };

  explicit TextTable(std::vector<Heading> headings, std::size_t indent = 0);

  /// A row may have fewer cells than there are columns.
  void add_row(std::vector<std::string> cells) { rows_.push_back({.cells = std::move(cells)}); }

  /// Text of its own under the last row.
  void add_note(std::string_view text);

  /// Empty when no row was added.
  [[nodiscard]] std::string render() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::string notices;
  };

  [[nodiscard]] std::vector<std::size_t> widths() const;

  std::vector<Kind> kinds_;
  std::vector<Row> rows_;
  std::size_t indent_;
};

}  // namespace gpusol
