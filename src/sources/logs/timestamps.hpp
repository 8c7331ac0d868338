#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/logs/options.hpp"
#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// A Unix time in seconds. Nothing for one outside the years 1970 to 2200.
std::optional<Timestamp> unix_stamp(double seconds);

/// Reads the times of one log: dates in their common spellings, times of day, Unix times and
/// seconds since a start. Text that is no time gives nothing; an ambiguous one is an error.
class TimestampReader {
 public:
  TimestampReader(const LogOptions& options, ReadIssues& issues)
      : zone_{options.zone}, date_order_{options.date_order}, issues_{&issues} {}

  /// `scale` is the seconds in one unit of a numeric time, or 0 to tell it by its size.
  Result<std::optional<Timestamp>> read(std::string_view text, double scale = 0);

  /// Reads a line that `date` or a script printed between samples. It must have a time of day.
  Result<std::optional<Timestamp>> read_line(std::string_view line);

 private:
  /// All of a time but its seconds.
  struct Minute {
    std::optional<std::chrono::local_days> date;
    std::chrono::minutes of_day{};
    std::optional<std::chrono::minutes> utc_offset;
  };

  Result<std::optional<Timestamp>> read_number(std::string_view text, double scale);
  Result<std::optional<Minute>> read_minute(std::string_view before, std::string_view after);
  Result<std::optional<std::chrono::local_days>> read_date(std::string date);
  Timestamp place(const Minute& minute, Seconds seconds);
  Timestamp place(TimeZone::WallTime wall);

  TimeZone zone_;
  DateOrder date_order_;
  ReadIssues* issues_;
  // The text around the seconds changes once a minute, and only then is the slow date parser needed.
  std::string before_seconds_, after_seconds_;
  std::optional<Minute> minute_;
  std::optional<Time> last_;
  std::chrono::days days_passed_{};
  bool zone_noted_ = false;
};

}  // namespace gpusol
