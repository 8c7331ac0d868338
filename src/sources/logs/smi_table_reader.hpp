#pragma once

#include <map>

#include "base/cell_splitter.hpp"
#include "sources/logs/row.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol {

/// Reads the table that plain `nvidia-smi` draws, any number of times over.
class SmiTableReader final : public RowReader {
 public:
  SmiTableReader(LogLines& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines}, issues_{&issues}, times_{options, issues} {}

  Result<bool> next(Row& row) override;

 private:
  enum class Section : std::uint8_t { Gpus, Slices, Other };

  /// How far one machine's tables have come. pdsh mixes the lines of several.
  struct Progress {
    Section section = Section::Other;
    std::optional<Timestamp> date_above, table_time;
    bool starts_round = false;
    std::optional<Row> title;  ///< A GPU takes two lines, and this has the first.
  };

  bool read_boxed_line(const Line& line, Progress& progress, Row& row);
  void read_gpu_figures(const std::vector<std::string_view>& cells, Row& row);
  bool read_slice(const std::vector<std::string_view>& cells, Row& row);
  void read_figure(std::string_view text, GpuField field, Row& row);

  LogLines* lines_;
  ReadIssues* issues_;
  TimestampReader times_;
  CellSplitter splitter_;
  std::map<std::string, Progress> progress_of_node_;
};

}  // namespace gpusol
