#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace gpusol {

enum class DateOrder : std::uint8_t { Unknown, DayFirst, MonthFirst, YearFirst };

/// A time as its text has it, which may lack the date and the zone.
struct WrittenTime {
  std::optional<std::chrono::local_days> date;
  Time::duration of_day{};
  std::optional<std::chrono::minutes> utc_offset;
  std::string_view zone_name;  ///< Such as "PST". Valid until the parser's next call.

  /// Nothing unless it has both.
  [[nodiscard]] std::optional<Time> instant() const {
    if (!date || !utc_offset) return std::nullopt;
    return Time{date->time_since_epoch() + of_day - *utc_offset};
  }
};

/// Reads dates and times of day in their common spellings, in the years 1970 to 2199. Text that is no time
/// gives nothing, and a date that can be read in two ways is an error. Once a date has shown the order of day
/// and month, that order holds for the later ones.
class TimeParser {
 public:
  explicit TimeParser(DateOrder date_order) : date_order_{date_order} {}

  /// The text must have hours and minutes, with a colon between them.
  Result<std::optional<WrittenTime>> parse(std::string_view text);

  /// The quick way: the seconds of a time that differs in nothing else from the one that `parse` read last.
  [[nodiscard]] std::optional<Time::duration> seconds_in_last_minute(std::string_view text) const;

  Result<std::optional<std::chrono::local_days>> parse_date(std::string_view written);

 private:
  Result<std::optional<WrittenTime>> parse_minute(std::string_view before, std::string_view after);

  DateOrder date_order_;
  // The text around the seconds changes once a minute, and only then is the slow date parser needed.
  std::string before_seconds_, after_seconds_, zone_name_;
  std::optional<WrittenTime> minute_;
};

/// A time that states its date and its offset from UTC, as those in gpusol's own JSON do.
std::optional<Time> from_rfc3339(std::string_view text);

}  // namespace gpusol
