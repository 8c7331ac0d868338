#pragma once

#include <vector>

#include "base/cell_splitter.hpp"
#include "os/fs/line_reader.hpp"
#include "sources/logs/layout.hpp"
#include "sources/logs/row.hpp"
#include "sources/logs/timestamps.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {

/// Reads a table with a row for each sample: nvidia-smi's CSV, both dmon tools, and mapped tables.
/// Headers may repeat or change, and a date on a line of its own times the rows below it.
class TableReader final : public RowReader {
 public:
  /// All three must outlive the reader.
  TableReader(LineReader& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines},
        options_{&options},
        issues_{&issues},
        times_{options, issues},
        decimal_mark_{options.decimal_mark} {}

  Result<bool> next(Row& row) override;

 private:
  enum class RowResult : std::uint8_t { Sample, Unusable, NoRow };

  Result<bool> read_line(Line line, Row& row);
  Result<RowResult> read_row(const Line& line, Row& row);
  Result<bool> read_other_line(const Line& line);
  bool fit_cells(std::vector<std::string_view>& cells);
  Result<std::size_t> read_values(const std::vector<std::string_view>& cells, Row& row);
  Result<Value> read_value(std::size_t position, const std::vector<std::string_view>& cells, Row& row);
  Result<bool> read_time(const std::vector<std::string_view>& cells, Row& row);
  void use_layout(Layout layout);
  void note_unscaled_ratios();

  LineReader* lines_;
  const LogOptions* options_;
  ReadIssues* issues_;
  TimestampReader times_;
  char decimal_mark_;
  DcgmValues dcgm_values_;

  Layout layout_;
  std::vector<CellReader> readers_;
  std::optional<std::size_t> time_column_, date_column_, name_column_;
  std::string header_line_;
  bool after_header_ = false;
  bool starts_round_ = false;
  bool any_row_ = false;
  std::optional<Timestamp> dated_by_line_;

  CellSplitter splitter_;
  std::string joined_lines_;
  std::string_view time_prefix_;   ///< Words that a wrapper put before a dmon row.
  std::vector<LeftOut> left_out_;  ///< Of the line in hand. They count only if it is a row.
};

}  // namespace gpusol
