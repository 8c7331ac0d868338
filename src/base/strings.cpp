#include "base/strings.hpp"

#include <fast_float/fast_float.h>

namespace gpusol {

std::optional<std::string_view> rest_of_line(std::string_view text, std::string_view start) {
  while (!text.empty()) {
    if (auto line = take_until(text, '\n'); take_prefix(line, start)) return line;
  }
  return std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) parts.push_back(take_until(text, separator));
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::string without_styling(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (take_prefix(text, "\x1b[")) {
      take_while(text, [](char c) { return !is_letter(c); });
      text.remove_prefix(text.empty() ? 0 : 1);
    } else if (take_prefix(text, "\u00A0") || take_prefix(text, "\u202F")) {
      plain += ' ';
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

[[gnu::flatten]] bool take_number(std::string_view& text, double& number) {
  const auto [end, error] =
      fast_float::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), number);
  if (error == std::errc::invalid_argument) return false;
  text.remove_prefix(end - text.begin());
  return true;
}

std::optional<double> to_number(std::string_view text) {
  text = trim(text);
  const auto value = take_number(text);
  return text.empty() ? value : std::nullopt;
}

}  // namespace gpusol
