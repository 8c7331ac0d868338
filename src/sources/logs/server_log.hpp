#pragma once

#include "base/cell_splitter.hpp"
#include "os/fs/line_reader.hpp"
#include "sources/engines/server_meter.hpp"
#include "sources/logs/timestamps.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// Whether the line is a sample of an inference server's scrape, or the header of a table of its metrics.
bool starts_server_log(std::string_view line);

/// Frames that have one server and nothing else, from scrapes that follow each other or from such a table.
class ServerLog final : public FrameSource {
 public:
  /// All must outlive the reader.
  ServerLog(LineReader& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines}, options_{&options}, issues_{&issues}, times_{options, issues} {}

  Result<bool> next(Frame& frame) override;

 private:
  struct Sample {
    std::optional<Timestamp> stamp;
    ServerTotals totals;
    std::uint64_t line;
  };

  Result<std::optional<Sample>> next_sample();
  Result<std::optional<Sample>> read_row(const Line& line);
  Result<std::optional<Sample>> read_scrape_line(const Line& line);
  std::optional<Sample> end_scrape(std::uint64_t line);

  LineReader* lines_;
  const LogOptions* options_;
  ReadIssues* issues_;
  TimestampReader times_;
  ServerMeter meter_{Seconds{}};
  std::optional<Time> last_;
  Seconds usual_step_{};

  CellSplitter splitter_;
  char separator_ = 0;
  std::vector<std::string> headers_;

  std::string scrape_, first_series_;
  std::optional<Timestamp> scrape_stamp_;
};

}  // namespace gpusol
