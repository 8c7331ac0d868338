#include "cli/values.hpp"

#include "platform/file.hpp"
#include "platform/machine.hpp"
#include "platform/strings.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol::cli {
namespace {

std::optional<Seconds> span_in(std::string_view text) {
  static const auto unit_in = one_of<double>(
      {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}});
  double seconds = 0;
  if (text.empty()) return std::nullopt;
  while (!text.empty()) {
    const auto number = to_number(take_while(text, [](char c) { return is_digit(c) || c == '.'; }));
    const auto unit = unit_in(take_while(text, is_letter));
    if (!number || !unit) return std::nullopt;
    seconds += *number * *unit;
  }
  constexpr double three_years_s = 1e8;  // More would be a Unix time.
  return seconds < three_years_s ? std::optional{Seconds{seconds}} : std::nullopt;
}

}  // namespace

Result<Seconds> parse_span(std::string_view text) {
  const auto span = span_in(text);
  if (!span || *span < Seconds{0.001})
    return failure("give a span of time above zero, such as 200ms, 30s or 2h");
  return *span;
}

Result<std::uint64_t> parse_count(std::string_view text) {
  const auto count = to_integer<std::uint64_t>(text);
  if (!count || *count == 0) return failure("give a whole number above zero");
  return *count;
}

Result<double> parse_size(std::string_view text) {
  const auto count = parse_count(text).value_or(0);
  if (count == 0 || count > 100'000'000) return failure("give a whole number from 1 to 100000000");
  return static_cast<double>(count);
}

std::vector<std::string> list_in(std::string_view text) {
  return split(text, ',') | std::views::transform(trim) | std::ranges::to<std::vector<std::string>>();
}

Result<bool> parse_switch(std::string_view text) {
  return one_of<bool>({{"true", true}, {"false", false}, {"1", true}, {"0", false}})(text);
}

Result<double> parse_positive(std::string_view text) {
  const double number = to_number(text).value_or(0);
  if (!std::isfinite(number) || number <= 0) return failure("give a number above zero");
  return number;
}

Result<std::string> parse_existing_path(std::string_view text) {
  std::string path{text};
  if (!exists(path)) return failure("there is no such file or folder. Check the path");
  return path;
}

Result<> first_error(std::initializer_list<Result<>> results) {
  const auto* failed = std::ranges::find(results, false, &Result<>::has_value);
  return failed == results.end() ? Result<>{} : *failed;
}

Result<Moment> parse_moment(std::string_view text, const LogOptions& options) {
  if (text == "now") return wall_clock_now();
  if (const auto span = span_in(text)) return *span;
  if (const auto ago = text.starts_with('-') ? span_in(text.substr(1)) : std::nullopt)
    return wall_clock_now() - to_duration(*ago);
  Ledger unused{""};
  const auto stamp = TimestampReader{options, unused}.read(text);
  if (!stamp) return error_of(stamp);
  if (*stamp && (*stamp)->clock == Clock::Utc) return (*stamp)->time;
  return failure("give a time such as '2026-01-05 10:00', -2h for two hours ago, or 90s from the start");
}

}  // namespace gpusol::cli
