#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// ASCII only, so that no result depends on the locale.
namespace gpusol {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) {
  return c <= ' ' && (c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\0');
}
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

constexpr bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

/// The same as ==, without a call. It is for the short texts that are compared in each row of a log.
[[gnu::always_inline]] inline bool same_text(std::string_view left, std::string_view right) {
  const std::size_t size = left.size();
  if (size != right.size()) return false;
  // A comparison of a fixed size is one instruction.
  const auto same_word = [&](std::size_t at) { return std::memcmp(&left[at], &right[at], 8) == 0; };
  std::size_t at = 0;
  for (; size < 8 && at < size; ++at) {
    if (left[at] != right[at]) return false;
  }
  for (; at + 8 < size; at += 8) {
    if (!same_word(at)) return false;
  }
  return size < 8 || same_word(size - 8);
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the text up to and including the first separator, and returns what stood before it.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const auto taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// Removes the longest prefix whose characters all pass, and returns it.
constexpr std::string_view take_while(std::string_view& text, const auto& passes) {
  const auto taken = text.substr(0, std::ranges::find_if_not(text, passes) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

/// Removes the next run of characters that are not white space, and returns it.
constexpr std::string_view take_word(std::string_view& text) {
  take_while(text, is_space);
  return take_while(text, [](char c) { return !is_space(c); });
}

/// The word at that position, counted from 0, or nothing.
constexpr std::string_view word_at(std::string_view text, int position) {
  for (; position > 0; --position) take_word(text);
  return take_word(text);
}

constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// What follows `start` on the first line that begins with it.
std::optional<std::string_view> rest_of_line(std::string_view text, std::string_view start);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);

/// Without what copying from a terminal or a page adds: colour codes go, and no-break spaces become spaces.
std::string without_styling(std::string_view text);

/// Removes a leading decimal number, if there is one. "NaN" and "Inf" are numbers too.
bool take_number(std::string_view& text, double& number);

inline std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  return take_number(text, number) ? std::optional{number} : std::nullopt;
}

/// The number that is the whole text, white space aside.
std::optional<double> to_number(std::string_view text);

template <std::integral T = int>
std::optional<T> to_integer(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace gpusol
