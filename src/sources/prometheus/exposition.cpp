#include "sources/prometheus/exposition.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

// `text` starts after the opening quote.
std::optional<std::string> take_label_value(std::string_view& text) {
  std::string value;
  for (;;) {
    value += take_while(text, [](char c) { return c != '"' && c != '\\'; });
    if (take_prefix(text, "\"")) return value;
    if (text.size() < 2) return std::nullopt;
    value += text[1] == 'n' ? '\n' : text[1];
    text.remove_prefix(2);
  }
}

}  // namespace

std::optional<ExpositionLine> parse_exposition_line(std::string_view line) {
  line = trim(line);
  auto rest = line;
  ExpositionLine result;
  result.name = take_while(rest, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; });
  if (take_prefix(rest, "{")) {
    for (;;) {
      take_while(rest, [](char c) { return c == ',' || c == ' '; });
      if (take_prefix(rest, "}")) break;
      const auto name = trim(take_until(rest, '='));
      auto value = take_prefix(rest, "\"") ? take_label_value(rest) : std::nullopt;
      if (!value) return std::nullopt;
      result.labels.emplace(name, std::move(*value));
    }
  }
  result.series = line.substr(0, line.size() - rest.size());
  result.value = take_word(rest);
  result.time_ms = take_word(rest);
  if (result.name.empty() || result.value.empty()) return std::nullopt;
  return result;
}

}  // namespace gpusol
