#pragma once

#include "base/cell_splitter.hpp"
#include "os/fs/line_reader.hpp"
#include "sources/profiles/trace_builder.hpp"

namespace gpusol::profiling {

/// The columns of a table, by their names in lower case and without their units.
class CsvHeader {
 public:
  static constexpr std::size_t absent = std::string_view::npos;
  using Test = bool (*)(const CsvHeader&);

  /// The line as a header that passes the test, with whichever separator it has.
  static std::optional<CsvHeader> of(std::string_view line, Test test);

  /// Whether any line of the text is one.
  static bool is_in(std::string_view text, Test test);

  /// The first of those columns that the table has.
  [[nodiscard]] std::size_t column(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] bool has(std::initializer_list<std::string_view> names) const {
    return column(names) != absent;
  }

  /// What stands in brackets after the column's name.
  [[nodiscard]] std::string_view unit(std::size_t column) const;
  [[nodiscard]] char separator() const { return separator_; }

 private:
  std::vector<std::string> names_, units_;
  char separator_ = ',';
};

/// Reads a profiler's tables. Other text may come before a header, and a header may come again.
class CsvTable {
 public:
  /// Both must outlive this.
  CsvTable(LineReader& lines, TraceBuilder& builder, CsvHeader::Test test)
      : lines_{&lines}, builder_{&builder}, test_{test} {}

  /// Moves to the next row. False at the end.
  bool next();

  [[nodiscard]] const CsvHeader& header() const { return header_; }

  /// The cell of the first of those columns. Empty if there is none.
  [[nodiscard]] std::string_view text(std::initializer_list<std::string_view> columns) const;
  [[nodiscard]] Reading number(std::initializer_list<std::string_view> columns) const;

  /// A time in the unit of its column's header, or else in nanoseconds.
  [[nodiscard]] std::optional<Nanos> nanos(std::initializer_list<std::string_view> columns) const;

  /// Counts this row as one that could not be read.
  void reject_row();

  /// Fails if the input could not be read.
  [[nodiscard]] Result<> finish();

 private:
  bool next_line();
  void learn_decimal_mark();
  [[nodiscard]] std::string plain_number(std::string_view cell) const;

  LineReader* lines_;
  TraceBuilder* builder_;
  CsvHeader::Test test_;
  CsvHeader header_;
  bool has_header_ = false;
  CellSplitter splitter_;
  std::string line_;
  std::uint64_t line_number_ = 0;
  std::vector<std::string_view> cells_;
  char decimal_mark_ = '\0';  ///< Until a number shows it.
};

/// How many nanoseconds or bytes one of that unit is.
Reading unit_factor(std::string_view unit);

}  // namespace gpusol::profiling
