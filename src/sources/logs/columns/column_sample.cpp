#include "sources/logs/columns/column_sample.hpp"

#include "base/strings.hpp"
#include "sources/logs/values.hpp"

namespace gpusol {
namespace {

// "10:00:05" is a time of day, and the PCI address "0000:3b:00.0" is none.
bool has_time_of_day(std::string_view cell) {
  const auto colon = cell.find(':');
  if (colon == 0 || colon == std::string_view::npos || colon + 2 >= cell.size()) return false;
  return is_digit(cell[colon - 1]) && is_digit(cell[colon + 1]) && cell.size() < 48 &&
         (colon < 3 || !is_digits(cell.substr(colon - 3, 3)));
}

// Only the size matters here, so "1,094" and "1 094" are taken as thousands, and any other comma as the
// decimal mark.
std::optional<double> take_rough_number(std::string_view& cell) {
  auto number = take_number(cell);
  const auto goes_on = [&] {
    return cell.size() > 1 && is_digit(cell[1]) &&
           (cell[0] == ',' ||
            ((cell[0] == ' ' || cell[0] == '\'') && cell.size() > 3 && is_digits(cell.substr(1, 3))));
  };
  while (number && goes_on()) {
    cell.remove_prefix(1);
    const auto digits = take_while(cell, is_digit);
    const double part = to_number(digits).value_or(0);
    number = digits.size() == 3 && *number != 0 ? (*number * 1000) + part
                                                : *number + (part / std::pow(10.0, digits.size()));
  }
  return number;
}

}  // namespace

void ColumnSample::add(std::string_view cell) {
  if (absence_marker(cell)) return;
  if (cells++ == 0) first_text = last_text_ = cell;
  if (cell != last_text_) {
    ++changes;
    last_text_ = cell;
  }
  if (has_time_of_day(cell)) {
    ++times;
    return;
  }
  const auto number = take_rough_number(cell);
  const auto suffix = unit_in(cell);
  if (!number || !std::isfinite(*number) || is_dcgm_blank(*number) || suffix.size() > 8 ||
      std::ranges::any_of(suffix, is_digit))
    return;
  if (numbers++ == 0) {
    min = max = last = *number;
    unit = suffix;
  }
  if (*number != std::floor(*number)) {
    const auto is_pages = [&](double bytes) {
      return std::abs(std::remainder(*number * bytes, 65'536)) < 0.01;
    };
    ++fractions;
    pages_as_mb += is_pages(1e6) ? 1 : 0;
    pages_as_gb += is_pages(1e9) ? 1 : 0;
  }
  over_one += *number > 1.05 ? 1 : 0;
  over_hundred += *number > 100.5 ? 1 : 0;
  rises += *number > last ? 1 : 0;
  falls += *number < last ? 1 : 0;
  steps_of_one += *number == last + 1 ? 1 : 0;
  min = std::min(min, *number);
  max = std::max(max, *number);
  sum += last = *number;
}

}  // namespace gpusol
