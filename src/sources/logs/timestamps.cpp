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

bool is_one_of(std::string_view word, std::string_view names) {
  return std::ranges::any_of(split(names, ' '),
                             [word](auto name) { return equals_ignoring_case(word, name); });
}

bool is_weekday(std::string_view word) { return is_one_of(word.substr(0, 3), "mon tue wed thu fri sat sun"); }

// An abbreviation such as CST can stand for several zones, so it is skipped and --timezone decides.
bool is_zone_abbreviation(std::string_view word) {
  return word.size() >= 3 && word.size() <= 5 &&
         std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
         !is_one_of(word.substr(0, 3), "jan feb mar apr may jun jul aug sep oct nov dec");
}

std::optional<chrono::minutes> utc_offset_in(std::string_view word) {
  if (is_one_of(word, "z utc gmt")) return 0min;
  if (!take_prefix(word, "UTC")) take_prefix(word, "GMT");
  const bool west = take_prefix(word, "-");
  if (!west && !take_prefix(word, "+")) return std::nullopt;
  std::string digits{word};
  std::erase(digits, ':');
  const auto number = to_integer<unsigned short>(digits);
  if (!number || digits.size() > 4) return std::nullopt;
  const chrono::minutes offset{digits.size() <= 2 ? *number * 60 : (*number / 100 * 60) + (*number % 100)};
  return west ? -offset : offset;
}

struct NumericOrder {
  DateOrder order;
  const char* long_year;
  const char* short_year;
};

constexpr auto numeric_orders = std::to_array<NumericOrder>({
    {DateOrder::YearFirst, "%Y %m %d", "%y %m %d"},
    {DateOrder::DayFirst, "%d %m %Y", "%d %m %y"},
    {DateOrder::MonthFirst, "%m %d %Y", "%m %d %y"},
});

std::optional<chrono::local_days> parse_recent_date(std::string_view text,
                                                    std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    const auto date = parse_date(text, format);
    if (date && unix_stamp(Seconds{date->time_since_epoch()}.count())) return date;
  }
  return std::nullopt;
}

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
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) return read_number(text, scale);

  const auto before = text.substr(0, colon + 3);
  auto after = text.substr(before.size());
  double seconds = 0;
  if (take_prefix(after, ":")) {
    seconds = to_integer(take_while(after, is_digit)).value_or(99);
    if (after.size() > 1 && (after[0] == '.' || after[0] == ',') && is_digit(after[1])) {
      after.remove_prefix(1);
      double weight = 1;
      for (const char digit : take_while(after, is_digit)) seconds += (digit - '0') * (weight *= 0.1);
    }
  }
  if (before != before_seconds_ || after != after_seconds_) {
    const auto minute = read_minute(before, after);
    if (!minute) return error_of(minute);
    minute_ = *minute;
    before_seconds_ = before;
    after_seconds_ = after;
  }
  if (!minute_ || seconds >= 61) return std::nullopt;
  return place(*minute_, Seconds{seconds});
}

Result<std::optional<Timestamp>> TimestampReader::read_number(std::string_view text, double scale) {
  std::string respelt{text};
  if (std::ranges::count(text, ',') == 1 && !text.contains('.')) std::ranges::replace(respelt, ',', '.');
  std::erase(respelt, ',');
  const auto number = to_number(respelt);
  if (!number) {
    const auto date = read_date(std::string{text});
    if (!date) return error_of(date);
    return date->transform([this](chrono::local_days day) { return place(day); });
  }

  // As `date +%Y%m%d%H%M%S` writes it. No Unix time of this century has 14 digits.
  if (scale == 0 && text.size() == 14 && is_digits(text) && text.starts_with("20")) {
    const auto day = read_date(std::string{text.substr(0, 8)});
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

// `before` ends in "H:MM". The date, AM or PM and the zone can stand on either side.
auto TimestampReader::read_minute(std::string_view before, std::string_view after)
    -> Result<std::optional<Minute>> {
  const auto colon = before.find(':');
  auto hour_start = colon;
  while (hour_start > 0 && colon - hour_start < 2 && is_digit(before[hour_start - 1])) --hour_start;
  auto hour = to_integer<unsigned>(before.substr(hour_start, colon - hour_start));
  const auto minutes = to_integer<unsigned>(before.substr(colon + 1));
  if (!hour || !minutes || *hour > 23 || *minutes > 59) return std::nullopt;

  before = before.substr(0, hour_start);
  if (before.size() > 1 && is_digit(before[before.size() - 2]) &&
      std::string_view{"Tt_-"}.contains(before.back())) {
    before.remove_suffix(1);
  }
  std::string text = fmt::format("{} {}", before, after);
  std::ranges::replace(text, ',', ' ');

  Minute minute;
  std::string date;
  std::string_view words = text;
  for (auto word = take_word(words); !word.empty(); word = take_word(words)) {
    if (is_one_of(word, "am pm")) {
      hour = (*hour % 12) + (to_lower(word.front()) == 'p' ? 12 : 0);
    } else if (const auto offset = utc_offset_in(word)) {
      minute.utc_offset = offset;
    } else if (!is_weekday(word) && !is_zone_abbreviation(word)) {
      date.append(date.empty() ? "" : " ").append(word);
    }
  }
  minute.of_day = chrono::minutes{(*hour * 60) + *minutes};
  if (date.empty()) return minute;
  const auto day = read_date(std::move(date));
  if (!day) return error_of(day);
  if (!*day) return std::nullopt;
  minute.date = *day;
  return minute;
}

Result<std::optional<chrono::local_days>> TimestampReader::read_date(std::string date) {
  const std::string written = date;
  std::ranges::replace_if(date, [](char c) { return c == '/' || c == '-' || c == '.' || c == ','; }, ' ');
  if (is_digits(date)) return parse_recent_date(date, {"%Y%m%d"});
  if (std::ranges::any_of(date, is_letter)) {
    return parse_recent_date(date, {"%b %d %Y", "%d %b %Y", "%Y %b %d", "%d %b %y"});
  }
  if (std::ranges::count(date, ' ') != 2) return std::nullopt;
  if (date.find(' ') == 4) return parse_recent_date(date, {"%Y %m %d"});

  const DateOrder order =
      date_order_ == DateOrder::Unknown && written.contains('.') ? DateOrder::DayFirst : date_order_;
  std::optional<chrono::local_days> found;
  int fitting = 0;
  DateOrder fitting_order = order;
  for (const auto& candidate : numeric_orders) {
    if (order != DateOrder::Unknown && order != candidate.order) continue;
    const auto day = parse_recent_date(date, {candidate.long_year, candidate.short_year});
    if (!day) continue;
    if (found && found != day) {
      return failure(
          "the date {} can be read in more than one way. Say how, with --date-order dmy, mdy or ymd",
          written);
    }
    found = day;
    ++fitting;
    fitting_order = candidate.order;
  }
  if (fitting == 1) date_order_ = fitting_order;
  return found;
}

Timestamp TimestampReader::place(const Minute& minute, Seconds seconds) {
  const auto of_day = minute.of_day + to_duration(seconds);
  if (!minute.date) {
    if (last_ && Time{days_passed_ + of_day} < *last_ - 12h) ++days_passed_;  // Midnight has passed.
    last_ = Time{days_passed_ + of_day};
    return {.time = *last_, .clock = Clock::Relative};
  }
  if (!minute.utc_offset) return place(*minute.date + of_day);
  return {.time = Time{minute.date->time_since_epoch() + of_day - *minute.utc_offset}};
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
