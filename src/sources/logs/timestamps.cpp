#include "sources/logs/timestamps.hpp"

#include <array>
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

// The abbreviations that stand for one offset, in minutes. CST and IST are several zones' each.
constexpr auto zone_offsets = std::to_array<std::pair<std::string_view, int>>({
    {"HST", -600}, {"AKST", -540}, {"AKDT", -480}, {"PST", -480}, {"PDT", -420}, {"MST", -420}, {"MDT", -360},
    {"CDT", -300}, {"EST", -300},  {"EDT", -240},  {"BRT", -180}, {"WET", 0},    {"WEST", 60},  {"BST", 60},
    {"CET", 60},   {"CEST", 120},  {"EET", 120},   {"SAST", 120}, {"EEST", 180}, {"IDT", 180},  {"MSK", 180},
    {"PKT", 300},  {"ICT", 420},   {"WIB", 420},   {"HKT", 480},  {"SGT", 480},  {"AWST", 480}, {"JST", 540},
    {"KST", 540},  {"ACST", 570},  {"AEST", 600},  {"ACDT", 630}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780},
});

std::string_view undecorated(std::string_view line) {
  // A script can title each sample, as in "[10:00:05] GPU status:".
  if (const auto end = line.find(']'); line.starts_with('[') && end != std::string_view::npos &&
                                       line.ends_with(':') &&
                                       std::ranges::none_of(line.substr(end), is_digit))
    line = line.substr(0, end);
  constexpr std::string_view decoration = "#=-*[]:,\" \t";
  line.remove_prefix(std::min(line.find_first_not_of(decoration), line.size()));
  line.remove_suffix(line.size() - (line.find_last_not_of(decoration) + 1));
  if (const auto label = std::min(line.find(": "), line.find('=')); label != std::string_view::npos)
    line = trim(line.substr(label + 1));
  const bool is_unix_time = line.starts_with('1') && line.find('.') >= 10 && is_digits(line.substr(0, 10)) &&
                            line.size() >= 10 && to_number(line).value_or(2e9) < 2e9;
  return line.contains(':') || is_unix_time ? line : std::string_view{};
}

}  // namespace

std::string time_on_line(std::string_view line) {
  if (line.size() > 200) return {};
  const std::string plain = without_styling(line);
  const auto text = undecorated(plain);
  // A date that can be read in two ways is a date all the same.
  const auto written = TimeParser{DateOrder::Unknown}.parse(text);
  return std::string{!written || *written || !text.contains(':') ? text : std::string_view{}};
}

std::optional<Timestamp> unix_stamp(double seconds) {
  if (std::isnan(seconds) || seconds < 0 || seconds > year_2200_s) return std::nullopt;
  return Timestamp{.time = Time{to_duration(Seconds{seconds})}};
}

Result<std::optional<Timestamp>> TimestampReader::read_line(std::string_view line) {
  if (line.size() > 200) return std::nullopt;
  const std::string plain = without_styling(line);
  const auto text = undecorated(plain);
  return text.empty() ? std::nullopt : read(text);
}

Result<std::optional<Timestamp>> TimestampReader::read_prefix(const LogLine& line) {
  if (line.time.empty()) return of_prefix_;
  auto stamp = read(line.time);
  if (stamp) of_prefix_ = *stamp;
  return stamp;
}

// A spreadsheet shows a time with a fraction as "50:00.1", and saves no more than that.
std::optional<Timestamp> TimestampReader::read_minutes(std::string_view text) {
  if (text.size() > 9 || std::ranges::count(text, ':') != 1 || !text.contains('.')) return std::nullopt;
  const auto minutes = to_integer(take_until(text, ':'));
  const auto seconds = to_number(text);
  if (!minutes || !seconds || *minutes < 0 || *minutes > 59 || !std::isfinite(*seconds) || *seconds < 0 ||
      *seconds >= 61)
    return std::nullopt;
  const auto of_hour = chrono::minutes{*minutes} + to_duration(Seconds{*seconds});
  if (last_ && Time{wrapped_ + of_hour} < *last_ - 30min) wrapped_ += 1h;
  last_ = Time{wrapped_ + of_hour};
  return Timestamp{.time = *last_, .clock = Clock::Relative};
}

// As `date +%Y%m%d%H%M%S` writes it. No Unix time of this century has 14 digits.
Result<std::optional<Timestamp>> TimestampReader::read_packed(std::string_view digits) {
  const auto day = parser_.parse_date(digits.substr(0, 8));
  const auto part = [&](std::size_t at) { return to_integer(digits.substr(at, 2)).value_or(0); };
  if (!day) return error_of(day);
  if (!*day || part(8) > 23 || part(10) > 59 || part(12) > 60) return std::nullopt;
  return place(TimeZone::WallTime{**day + chrono::hours{part(8)} + chrono::minutes{part(10)} +
                                  chrono::seconds{part(12)}});
}

Result<std::optional<Timestamp>> TimestampReader::read(std::string_view text, double scale) {
  if (const auto seconds = minute_ ? parser_.seconds_in_last_minute(text) : std::nullopt;
      seconds && minute_->time + *seconds >= last_) {
    last_ = minute_->time + *seconds;
    return Timestamp{.time = *last_, .clock = minute_->clock};
  }
  minute_.reset();
  if (!text.contains(':')) return read_number(text, scale);
  if (const auto stamp = read_minutes(text)) return stamp;
  const auto written = parser_.parse(text);
  if (!written) return error_of(written);
  if (!*written) return std::nullopt;
  const auto stamp = place(**written);
  if (const auto seconds = parser_.seconds_in_last_minute(text); stamp && seconds)
    minute_ = {.time = stamp->time - *seconds, .clock = stamp->clock};
  return stamp;
}

Result<std::optional<Timestamp>> TimestampReader::read_number(std::string_view text, double scale) {
  std::string respelt{text};
  if (std::ranges::count(text, ',') == 1 && !text.contains('.')) std::ranges::replace(respelt, ',', '.');
  std::erase(respelt, ',');
  const auto number = to_number(respelt);
  if (scale == 0 && text.size() >= 14 && text.starts_with("20")) {
    std::erase_if(respelt, [](char c) { return std::string_view{"-_ T/"}.contains(c); });
    if (respelt.size() == 14 && is_digits(respelt)) return read_packed(respelt);
  }
  if (!number) {
    const auto date = parser_.parse_date(text);
    if (!date) return error_of(date);
    return date->transform([this](chrono::local_days day) { return place(day); });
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

Result<Timestamp> TimestampReader::place(const WrittenTime& written) {
  const Time::duration of_day = written.of_day;
  if (!written.date) {
    if (last_ && Time{wrapped_ + of_day} < *last_ - 12h) wrapped_ += 24h;  // Midnight has passed.
    last_ = Time{wrapped_ + of_day};
    return Timestamp{.time = *last_, .clock = Clock::Relative};
  }
  if (const auto instant = written.instant()) return Timestamp{.time = *instant};
  if (!written.zone_name.empty()) return place_in_named_zone(*written.date + of_day, written.zone_name);
  return place(*written.date + of_day);
}

Result<Timestamp> TimestampReader::place_in_named_zone(TimeZone::WallTime wall, std::string_view name) {
  const Time in_own_zone = zone_.to_instant(wall, last_.value_or(Time{}));
  if (name != name_of_own_zone_ && name != other_zone_name_) {
    (zone_.format(in_own_zone).ends_with(fmt::format(" {}", name)) ? name_of_own_zone_ : other_zone_name_) =
        name;
  }
  const auto* known = std::ranges::find(zone_offsets, name, [](const auto& zone) { return zone.first; });
  if (name == name_of_own_zone_) {
    last_ = in_own_zone;
  } else if (known != zone_offsets.end()) {
    last_ = Time{wall.time_since_epoch() - chrono::minutes{known->second}};
  } else if (name.ends_with('T')) {
    return failure(
        "its times are in {}, which does not name one time zone. Say which it is, as in --timezone {}", name,
        name == "IST" ? "Asia/Kolkata" : "America/Chicago or --timezone Asia/Shanghai");
  } else {
    return place(wall);  // A word such as INFO.
  }
  return Timestamp{.time = *last_};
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
