#pragma once

#include "platform/line_reader.hpp"
#include "sources/logs/cells.hpp"
#include "sources/logs/timestamps.hpp"
#include "sources/serving/server_meter.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// Whether the line is a sample of an inference server's scrape, or the header of a table of its metrics.
bool starts_server_log(std::string_view line);

/// Frames that have one server and nothing else, from scrapes that follow each other or from such a table.
class ServerLog final : public FrameSource {
 public:
  /// All must outlive the reader.
  ServerLog(LineReader& lines, const LogOptions& options, Ledger& ledger)
      : lines_{&lines}, options_{&options}, ledger_{&ledger}, times_{options, ledger} {}

  Result<bool> next(Frame& frame) override;

 private:
  struct Look {
    std::optional<Stamp> stamp;
    ServerTotals totals;
    std::uint64_t line;
  };

  Result<std::optional<Look>> next_look();
  Result<std::optional<Look>> read_row(const Line& line);
  Result<std::optional<Look>> read_scrape_line(const Line& line);
  std::optional<Look> end_scrape(std::uint64_t line);

  LineReader* lines_;
  const LogOptions* options_;
  Ledger* ledger_;
  TimestampReader times_;
  ServerMeter meter_{Seconds{}};
  std::optional<Time> last_;
  Seconds usual_step_{};

  CellSplitter splitter_;
  char separator_ = 0;
  std::vector<std::string> headers_;

  std::string scrape_, first_series_;
  std::optional<Stamp> scrape_stamp_;
};

}  // namespace gpusol
