#pragma once

#include "base/cell_splitter.hpp"
#include "os/fs/line_reader.hpp"
#include "sources/logs/row.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol {

/// Reads the table that plain `nvidia-smi` draws, any number of times over.
class SmiTableReader final : public RowReader {
 public:
  SmiTableReader(LineReader& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines}, issues_{&issues}, times_{options, issues} {}

  Result<bool> next(Row& row) override;

 private:
  enum class Section : std::uint8_t { Gpus, Slices, Other };

  bool read_boxed_line(const Line& line, Row& row);
  void read_gpu_figures(const std::vector<std::string_view>& cells, Row& row);
  bool read_slice(const std::vector<std::string_view>& cells, Row& row);
  void read_figure(std::string_view text, GpuField field, Row& row);

  LineReader* lines_;
  ReadIssues* issues_;
  TimestampReader times_;
  CellSplitter splitter_;
  Section section_ = Section::Other;
  std::optional<Timestamp> date_above_;
  std::optional<Timestamp> table_time_;
  bool starts_round_ = false;
  bool awaits_figures_ = false;  ///< A GPU takes two lines, and the first is in the row.
};

}  // namespace gpusol
