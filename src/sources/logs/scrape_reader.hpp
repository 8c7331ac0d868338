#pragma once

#include <unordered_map>

#include "sources/dcgm/labels.hpp"
#include "sources/logs/row.hpp"
#include "sources/logs/timestamps.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {

/// Starts a partial row for one sample of a dcgm-exporter series.
void start_dcgm_row(const DcgmOrigin& origin, Row& row);

/// Puts a sample of one of the exporter's counts of Xid errors into the row.
void store_xid_count(const Labels& labels, std::string_view count, Row& row);

/// Reads dcgm-exporter's /metrics, scraped once or many times into one file. A scrape is timed by
/// its samples' own times, else by a date on a line above it.
class ScrapeReader final : public RowReader {
 public:
  ScrapeReader(LogLines& lines, const LogOptions& options, ReadIssues& issues)
      : lines_{&lines}, issues_{&issues}, times_{options, issues}, label_{options.label} {}

  Result<bool> next(Row& row) override;

 private:
  bool read_sample(const LogLine& line, Row& row);
  void end_scrape();

  LogLines* lines_;
  ReadIssues* issues_;
  TimestampReader times_;
  std::string label_;
  DcgmValues dcgm_values_;
  std::optional<Timestamp> dated_by_line_;
  /// The length of each series' value, by the series' hash.
  std::unordered_map<std::size_t, std::size_t> this_scrape_, last_scrape_;
};

}  // namespace gpusol
