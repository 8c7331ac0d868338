#include "sources/time_bound.hpp"

#include <map>

#include "base/strings.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol {

std::optional<Seconds> parse_duration(std::string_view text) {
  static const std::map<std::string_view, double> units{
      {"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}};
  double seconds = 0;
  if (text.empty()) return std::nullopt;
  while (!text.empty()) {
    const auto number = to_number(take_while(text, [](char c) { return is_digit(c) || c == '.'; }));
    const auto unit = units.find(take_while(text, is_letter));
    if (!number || unit == units.end()) return std::nullopt;
    seconds += *number * unit->second;
  }
  constexpr double three_years_s = 1e8;  // More would be a Unix time.
  return seconds < three_years_s ? std::optional{Seconds{seconds}} : std::nullopt;
}

Result<TimeBound> parse_time_bound(std::string_view text, const LogOptions& options, Time now) {
  if (text == "now") return now;
  if (const auto span = parse_duration(text)) return *span;
  if (const auto ago = text.starts_with('-') ? parse_duration(text.substr(1)) : std::nullopt)
    return now - to_duration(*ago);
  ReadIssues unused{""};
  const auto stamp = TimestampReader{options, unused}.read(text);
  if (!stamp) return error_of(stamp);
  if (*stamp && (*stamp)->clock == Clock::Utc) return (*stamp)->time;
  return failure("give a time such as '2026-01-05 10:00', -2h for two hours ago, or 90s from the start");
}

}  // namespace gpusol
