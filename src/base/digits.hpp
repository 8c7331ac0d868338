#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <limits>
#include "base/strings.hpp"

// For the cells of a large log, where std::from_chars and `take_number` take several times as long.
namespace gpusol {

/// Removes the leading digits, appends them to `number`, and returns how many they were. Over 19 wrap around.
constexpr std::size_t take_digits(std::string_view& text, std::uint64_t& number) {
  std::size_t count = 0;
  for (; count < text.size(); ++count) {
    const auto digit = std::uint64_t{static_cast<unsigned char>(text[count])} - '0';
    if (digit > 9) break;
    number = (number * 10) + digit;
  }
  text.remove_prefix(count);
  return count;
}

/// Removes a leading number of up to 15 digits without a sign, which a double holds exactly. Else it gives
/// infinity.
constexpr double take_short_number(std::string_view& text, bool may_have_point) {
  static constexpr std::array<double, 16> powers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  constexpr double none = std::numeric_limits<double>::infinity();
  std::uint64_t digits = 0;
  const std::size_t whole = take_digits(text, digits);
  if (whole == 0 || whole >= powers.size()) return none;
  if (!may_have_point || !text.starts_with('.'))
    return static_cast<double>(static_cast<std::int64_t>(digits));
  text.remove_prefix(1);
  const std::size_t decimals = take_digits(text, digits);
  return whole + decimals >= powers.size()
             ? none
             : static_cast<double>(static_cast<std::int64_t>(digits)) / powers[decimals];
}

}  // namespace gpusol
