#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/logs/log_lines.hpp"
#include "sources/logs/options.hpp"
#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// A Unix time in seconds. Nothing for one outside the years 1970 to 2200.
std::optional<Timestamp> unix_stamp(double seconds);

/// The time on a line that `date` or a script printed between samples, without what decorates it. Empty if
/// the line is something else.
std::string time_on_line(std::string_view line);

/// Reads the times of one log: dates in their common spellings, times of day, Unix times and
/// seconds since a start. Text that is no time gives nothing; an ambiguous one is an error.
class TimestampReader {
 public:
  TimestampReader(const LogOptions& options, ReadIssues& issues)
      : zone_{options.zone}, parser_{options.date_order}, issues_{&issues} {}

  /// `scale` is the seconds in one unit of a numeric time, or 0 to tell it by its size.
  Result<std::optional<Timestamp>> read(std::string_view text, double scale = 0);

  /// Reads a line that `date` or a script printed between samples. It must have a time of day.
  Result<std::optional<Timestamp>> read_line(std::string_view line);

  /// The time in the line's prefix, or else in the last prefix that had one.
  Result<std::optional<Timestamp>> read_prefix(const LogLine& line);

 private:
  Result<std::optional<Timestamp>> read_packed(std::string_view digits);
  std::optional<Timestamp> read_minutes(std::string_view text);
  Result<Timestamp> place_in_named_zone(TimeZone::WallTime wall, std::string_view name);
  Result<std::optional<Timestamp>> read_number(std::string_view text, double scale);
  Result<Timestamp> place(const WrittenTime& written);
  Timestamp place(TimeZone::WallTime wall);

  TimeZone zone_;
  TimeParser parser_;
  ReadIssues* issues_;
  std::optional<Time> last_;
  std::optional<Timestamp> minute_;  ///< The start of the minute that `parser_` read last.
  std::optional<Timestamp> of_prefix_;
  Time::duration wrapped_{};  ///< The days or hours that times without them have passed.
  std::string name_of_own_zone_,
      other_zone_name_;  ///< The latest abbreviations that `zone_` uses, and does not.
  bool zone_noted_ = false;
};

}  // namespace gpusol
