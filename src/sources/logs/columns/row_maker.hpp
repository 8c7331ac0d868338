#pragma once

#include <span>
#include <vector>

#include "sources/logs/columns/layout.hpp"
#include "sources/logs/timestamps.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {

/// Turns the cells of a table's line, or the fields of a record, into rows.
class RowMaker {
 public:
  enum class Outcome : std::uint8_t {
    Sample,
    BadTime,  ///< It is a row, but has no usable time. It has been counted.
    NoRow,
  };

  /// `times` and `issues` must outlive it. `decimal_mark` is 0 if it is not known.
  RowMaker(Layout layout, char decimal_mark, TimestampReader& times, ReadIssues& issues);

  /// There must be a cell for each column. One that points nowhere is a field that the record lacks. Without
  /// a column for the time, the row has no stamp.
  Result<Outcome> make(std::span<const std::string_view> cells, const LogLine& line, Row& row);

  /// Of a table with columns for each GPU: the next of the last line's other rows.
  bool next_of_line(Row& row);
  /// Gives those rows the time of the line's first.
  void share_stamp(const Row& first);

  /// An error if later values contradict a unit that the first ones showed.
  Result<> finish();

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::optional<std::size_t> time_column() const { return time_column_; }
  [[nodiscard]] bool names_gpu() const { return names_gpu_; }
  [[nodiscard]] bool had_non_number() const { return std::ranges::contains(left_out_, LeftOut::NotANumber); }
  [[nodiscard]] bool looks_cut_off(std::string_view last_cell) const {
    return readers_.back().looks_cut_off(last_cell);
  }

 private:
  /// The places of the columns that make one row.
  struct Places {
    std::vector<std::size_t> values, identities;
  };

  Result<bool> fill_row(std::span<const std::string_view> cells, const Places& places, Row& row);
  Result<bool> fill_rows_of_gpus(std::span<const std::string_view> cells, Row& row);
  Result<Value> read_value(std::size_t position, std::span<const std::string_view> cells, Row& row);
  bool read_identity(std::span<const std::string_view> cells, const Places& places, Row& row) const;
  Result<std::optional<Timestamp>> read_time(std::span<const std::string_view> cells, std::size_t position);

  Layout layout_;
  char decimal_mark_;
  TimestampReader* times_;
  ReadIssues* issues_;
  std::vector<CellReader> readers_;
  DcgmValues dcgm_values_;
  std::vector<Places> places_;  ///< For each of the layout's GPUs, or one for all.
  std::optional<std::size_t> time_column_, date_column_, name_column_;
  bool names_gpu_, is_of_processes_;
  bool any_row_ = false;
  std::vector<Row> rows_of_line_;  ///< The last one first.
  std::vector<LeftOut> left_out_;  ///< Of the line in hand. They count only if it is a row.
};

}  // namespace gpusol
