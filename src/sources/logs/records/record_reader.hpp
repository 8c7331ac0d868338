#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>

#include "sources/logs/columns/row_maker.hpp"

namespace gpusol {

struct RecordField {
  std::string name, value;
};

/// One sample of a log in which each value comes with its name: JSON, XML or labelled text.
struct Record {
  std::uint64_t line = 0;
  std::string node;  ///< From the line's prefix.
  std::string time;  ///< From the line's prefix, or from a line above.
  bool starts_round = false;
  std::vector<RecordField> fields;
};

/// Finds the records in a log's lines.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  /// Adds the records that the line completes.
  virtual Result<> add_line(const LogLine& line, std::deque<Record>& records) = 0;

  /// Adds those that the end of the log completes.
  virtual void finish(std::deque<Record>& /*records*/) {}

  /// That of the records so far. 0 if they do not show it.
  [[nodiscard]] virtual char decimal_mark() const { return '.'; }
};

/// Reads records as the rows of a table that has a column for each of their names.
class RecordReader final : public RowReader {
 public:
  /// The last three must outlive the reader.
  RecordReader(std::unique_ptr<RecordParser> parser, LogLines& lines, const LogOptions& options,
               ReadIssues& issues)
      : parser_{std::move(parser)},
        lines_{&lines},
        options_{&options},
        issues_{&issues},
        times_{options, issues} {}

  Result<bool> next(Row& row) override;

 private:
  Result<> parse_more();
  Result<> learn_names();
  Result<bool> make_row(const Record& record, Row& row);
  Result<bool> finish();

  std::unique_ptr<RecordParser> parser_;
  LogLines* lines_;
  const LogOptions* options_;
  ReadIssues* issues_;
  TimestampReader times_;

  std::deque<Record> records_;
  bool at_end_ = false;
  bool any_row_ = false;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> places_;  ///< Of the names.
  std::vector<ColumnSample> samples_;
  std::optional<RowMaker> maker_;
  std::vector<std::string_view> cells_;
};

}  // namespace gpusol
