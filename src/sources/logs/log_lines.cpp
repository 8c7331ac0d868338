#include "sources/logs/log_lines.hpp"

#include "base/strings.hpp"

namespace gpusol {

std::vector<std::string_view> lines_in(std::string_view text, LinePrefixes prefixes, std::size_t max_lines) {
  std::vector<std::string_view> lines;
  PrefixFacts unused;
  while (!text.empty() && lines.size() < max_lines) {
    const auto whole = take_while(text, [](char c) { return c != '\n' && c != '\r'; });
    if (!text.empty()) text.remove_prefix(1);
    auto line = prefixes.strip(whole, unused);
    // A tab at either end belongs to an empty cell.
    take_while(line, [](char c) { return c != '\t' && is_space(c); });
    while (!line.empty() && line.back() != '\t' && is_space(line.back())) line.remove_suffix(1);
    if (line.find_first_not_of(",;\t\" ") != std::string_view::npos) lines.push_back(line);
  }
  return lines;
}

std::vector<std::string_view> LogLines::ahead(std::size_t count, std::size_t count_of_pipe) {
  constexpr std::size_t farthest = 4U << 20U;
  for (std::size_t size = 1;;) {
    const auto text = lines_->peek(size);
    const bool at_end = text.size() < size;
    auto lines = lines_in(at_end ? text : text.substr(0, text.find_last_of("\r\n") + 1), prefixes_, count);
    if (at_end || text.size() >= farthest || lines.size() >= (is_pipe() ? count_of_pipe : count))
      return lines;
    size = is_pipe() ? text.size() + 1 : text.size() * 4;
  }
}

}  // namespace gpusol
