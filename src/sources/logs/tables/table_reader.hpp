#pragma once

#include <map>
#include <set>

#include "sources/logs/columns/row_maker.hpp"
#include "sources/logs/tables/table_header.hpp"

namespace gpusol {

/// Reads a table with a row for each sample: nvidia-smi's CSV, the dmon tools, and people's own tables.
/// Headers may repeat or change, and a date on a line of its own times the rows below it.
class TableReader final : public RowReader {
 public:
  /// All three must outlive the reader.
  TableReader(LogLines& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines}, options_{&options}, issues_{&issues}, times_{options, issues} {}

  Result<bool> next(Row& row) override;

 private:
  struct Table {
    char separator;
    RowSplitter splitter;
    RowMaker maker;
  };
  using Outcome = RowMaker::Outcome;

  Result<bool> read_line(LogLine& line, Row& row);
  Result<Outcome> read_row(const LogLine& line, Row& row);
  Result<Outcome> read_with_next_line(LogLine& line, Row& row);
  Result<bool> read_other_line(LogLine& line);
  Result<bool> read_header(LogLine& line);
  bool looks_like_row(std::string_view line);
  void hold(LogLine& line);
  void start_round(std::string_view node);
  Result<bool> read_date(const LogLine& line);
  Result<> use_header(const TableHeader& header, std::string_view first_row = {});
  Result<bool> finish();

  LogLines* lines_;
  const LogOptions* options_;
  ReadIssues* issues_;
  TimestampReader times_;

  std::map<TableHeader, Table> tables_;  ///< A loop can print several in turn.
  Table* table_ = nullptr;
  bool has_table_of_gpus_ = false;
  bool skips_table_ = false;  ///< It lists processes, whose GPUs have a table of their own.
  std::string header_line_, held_line_, held_node_, held_time_;
  bool after_header_ = false;
  bool any_row_ = false;
  bool rows_start_with_digit_ = false;
  std::set<std::string, std::less<>> nodes_in_round_;  ///< Those with a row since their last header or date.
  bool in_round_ = false;
  std::optional<Timestamp> dated_by_line_;
};

}  // namespace gpusol
