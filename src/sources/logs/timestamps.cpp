#include "sources/logs/timestamps.hpp"

#include <utility>

#include "base/strings.hpp"

namespace gpusol {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

constexpr double seconds_per_day = 86'400;
constexpr double year_2200_s = 7.26e9;
// 1973. A smaller number counts from the log's own start.
constexpr double min_unix_time_s = 1e8;

}  // namespace

std::optional<Timestamp> unix_stamp(double seconds) {
  if (std::isnan(seconds) || seconds < 0 || seconds > year_2200_s) return std::nullopt;
  return Timestamp{.time = Time{to_duration(Seconds{seconds})}};
}

Result<std::optional<Timestamp>> TimestampReader::read_line(std::string_view line) {
  if (line.size() > 200) return std::nullopt;
  const std::string plain = without_styling(line);
  line = plain;
  constexpr std::string_view decoration = "#=-*[] \t";
  line.remove_prefix(std::min(line.find_first_not_of(decoration), line.size()));
  line.remove_suffix(line.size() - (line.find_last_not_of(decoration) + 1));
  if (const auto label = line.find(": "); label != std::string_view::npos) line.remove_prefix(label + 2);
  if (!line.contains(':')) return std::nullopt;
  return read(line);
}

Result<std::optional<Timestamp>> TimestampReader::read(std::string_view text, double scale) {
  if (!text.contains(':')) return read_number(text, scale);
  const auto written = parser_.parse(text);
  if (!written) return error_of(written);
  if (!*written) return std::nullopt;
  return place(**written);
}

Result<std::optional<Timestamp>> TimestampReader::read_number(std::string_view text, double scale) {
  std::string respelt{text};
  if (std::ranges::count(text, ',') == 1 && !text.contains('.')) std::ranges::replace(respelt, ',', '.');
  std::erase(respelt, ',');
  const auto number = to_number(respelt);
  if (!number) {
    const auto date = parser_.parse_date(text);
    if (!date) return error_of(date);
    return date->transform([this](chrono::local_days day) { return place(day); });
  }

  // As `date +%Y%m%d%H%M%S` writes it. No Unix time of this century has 14 digits.
  if (scale == 0 && text.size() == 14 && is_digits(text) && text.starts_with("20")) {
    const auto day = parser_.parse_date(text.substr(0, 8));
    const auto part = [&](std::size_t at) { return to_integer(text.substr(at, 2)).value_or(0); };
    if (!day) return error_of(day);
    if (!*day || part(8) > 23 || part(10) > 59 || part(12) > 60) return std::nullopt;
    return place(TimeZone::WallTime{**day + chrono::hours{part(8)} + chrono::minutes{part(10)} +
                                    chrono::seconds{part(12)}});
  }
  // A spreadsheet counts days from 1899-12-30, and these are the years 2009 to 2064.
  const bool like_spreadsheet_date = *number > 40'000 && *number < 60'000;
  if (like_spreadsheet_date && scale == seconds_per_day) {
    const auto since_1970 =
        chrono::round<chrono::milliseconds>(Seconds{(*number - 25'569) * seconds_per_day});
    return place(TimeZone::WallTime{since_1970});
  }
  if (like_spreadsheet_date && scale == 0 && !last_) {
    return failure(
        "the time {} could be seconds or a spreadsheet's date. Say which, with --map COLUMN=time:s or "
        "--map COLUMN=time:days",
        text);
  }
  double seconds = *number * (scale == 0 ? 1 : scale);
  for (int step = 0; step < 3 && scale == 0 && seconds > year_2200_s; ++step)
    seconds /= 1000;  // ms, µs or ns.
  auto stamp = unix_stamp(seconds);
  if (!stamp) return std::nullopt;
  if (seconds < min_unix_time_s) stamp->clock = Clock::Relative;
  last_ = stamp->time;
  return stamp;
}

Timestamp TimestampReader::place(const WrittenTime& written) {
  const Time::duration of_day = written.of_day;
  if (!written.date) {
    if (last_ && Time{days_passed_ + of_day} < *last_ - 12h) ++days_passed_;  // Midnight has passed.
    last_ = Time{days_passed_ + of_day};
    return {.time = *last_, .clock = Clock::Relative};
  }
  if (const auto instant = written.instant()) return {.time = *instant};
  return place(*written.date + of_day);
}

Timestamp TimestampReader::place(TimeZone::WallTime wall) {
  if (!std::exchange(zone_noted_, true)) {
    issues_->note("time-zone",
                  fmt::format("Times without a zone were read as {} (--timezone).", zone_.name()));
  }
  last_ = zone_.to_instant(wall, last_.value_or(Time{}));
  return {.time = *last_};
}

}  // namespace gpusol
