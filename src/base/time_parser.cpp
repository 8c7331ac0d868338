#include "base/time_parser.hpp"

#include <array>
#include <spanstream>

#include "base/digits.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

bool is_one_of(std::string_view word, std::string_view names) {
  return std::ranges::any_of(split(names, ' '),
                             [word](auto name) { return equals_ignoring_case(word, name); });
}

bool is_weekday(std::string_view word) { return is_one_of(word.substr(0, 3), "mon tue wed thu fri sat sun"); }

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

// Removes ":SS.fff" or its like, if that is there. Seconds that cannot be read are 99.
[[gnu::flatten]] Time::duration take_seconds(std::string_view& text) {
  if (!text.starts_with(':')) return {};
  text.remove_prefix(1);
  std::uint64_t whole = 0;
  const auto digits = take_digits(text, whole);
  chrono::nanoseconds seconds = chrono::seconds{digits == 0 || digits > 9 ? 99 : whole};
  if (text.size() > 1 && (text[0] == '.' || text[0] == ',' || text[0] == ':') && is_digit(text[1])) {
    text.remove_prefix(1);
    static constexpr std::array<std::int64_t, 10> weights{0,      100'000'000, 10'000'000, 1'000'000, 100'000,
                                                          10'000, 1000,        100,        10,        1};
    std::uint64_t fraction = 0;
    std::string_view nanoseconds = text.substr(0, 9);
    const std::size_t decimals = take_digits(nanoseconds, fraction);
    seconds += chrono::nanoseconds{static_cast<std::int64_t>(fraction) * weights.at(decimals)};
    text.remove_prefix(decimals);
    if (decimals == 9) take_digits(text, fraction);
  }
  return chrono::duration_cast<Time::duration>(seconds + 500ns);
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

// The date that the whole text spells in the first of these std::chrono::parse formats that fits.
std::optional<chrono::local_days> parse_recent_date(std::string_view text,
                                                    std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::ispanstream stream{text};
    chrono::year_month_day date{};
    if (stream >> chrono::parse(format, date) && stream.peek() == EOF && date.ok() && date.year() >= 1970y &&
        date.year() < 2200y)
      return chrono::local_days{date};
  }
  return std::nullopt;
}

}  // namespace

Result<std::optional<WrittenTime>> TimeParser::parse(std::string_view text) {
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;

  // HWiNFO writes 10:05:07 as "10:5:7".
  const auto before = text.substr(0, colon + (text.size() > colon + 2 && text[colon + 2] == ':' ? 2 : 3));
  auto after = text.substr(before.size());
  const auto seconds = take_seconds(after);
  if (before != before_seconds_ || after != after_seconds_) {
    const auto minute = parse_minute(before, after);
    if (!minute) return error_of(minute);
    minute_ = *minute;
    before_seconds_ = before;
    after_seconds_ = after;
  }
  if (!minute_ || seconds >= 61s) return std::nullopt;
  WrittenTime written = *minute_;
  written.of_day += seconds;
  return written;
}

[[gnu::flatten]] std::optional<Time::duration> TimeParser::seconds_in_last_minute(
    std::string_view text) const {
  if (!minute_ || !same_text(text.substr(0, before_seconds_.size()), before_seconds_)) return std::nullopt;
  text.remove_prefix(before_seconds_.size());
  const auto seconds = take_seconds(text);
  return same_text(text, after_seconds_) && seconds < 61s ? std::optional{seconds} : std::nullopt;
}

// `before` ends in "H:MM". The date, AM or PM and the zone can stand on either side.
Result<std::optional<WrittenTime>> TimeParser::parse_minute(std::string_view before, std::string_view after) {
  const auto colon = before.find(':');
  auto hour_start = colon;
  while (hour_start > 0 && colon - hour_start < 2 && is_digit(before[hour_start - 1])) --hour_start;
  auto hour = to_integer<unsigned>(before.substr(hour_start, colon - hour_start));
  const auto minutes = to_integer<unsigned>(before.substr(colon + 1));
  if (!hour || !minutes || *hour > 23 || *minutes > 59) return std::nullopt;

  before = before.substr(0, hour_start);
  if (before.size() > 1 && is_digit(before[before.size() - 2]) &&
      std::string_view{"Tt_-/"}.contains(before.back())) {
    before.remove_suffix(1);
  }
  std::string text = fmt::format("{} {}", before, after);
  std::ranges::replace(text, ',', ' ');

  WrittenTime minute;
  std::string date;
  std::string_view words = text;
  for (auto word = take_word(words); !word.empty(); word = take_word(words)) {
    if (is_one_of(word, "am pm")) {
      hour = (*hour % 12) + (to_lower(word.front()) == 'p' ? 12 : 0);
    } else if (const auto offset = utc_offset_in(word)) {
      minute.utc_offset = offset;
    } else if (is_weekday(word)) {
      continue;
    } else if (is_zone_abbreviation(word)) {
      minute.zone_name = zone_name_ = word;
    } else {
      date.append(date.empty() ? "" : " ").append(word);
    }
  }
  minute.of_day = chrono::minutes{(*hour * 60) + *minutes};
  if (date.empty()) return minute;
  const auto day = parse_date(date);
  if (!day) return error_of(day);
  // The journal writes no year, so only its time of day can be used.
  if (!*day && is_letter(date.front()) && parse_recent_date(date + " 2024", {"%b %d %Y"})) return minute;
  if (!*day) return std::nullopt;
  minute.date = *day;
  return minute;
}

Result<std::optional<chrono::local_days>> TimeParser::parse_date(std::string_view written) {
  std::string date{written};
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

std::optional<Time> from_rfc3339(std::string_view text) {
  // Its memory of the last minute makes the frames of a recording quick to read.
  thread_local TimeParser parser{DateOrder::YearFirst};
  const auto written = parser.parse(text).value_or(std::nullopt);
  return written ? written->instant() : std::nullopt;
}

}  // namespace gpusol
