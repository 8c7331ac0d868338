#include "base/cell_splitter.hpp"

#include "base/strings.hpp"

namespace gpusol {

// `line` starts after the opening quote.
std::string_view CellSplitter::take_quoted(std::string_view& line) {
  const auto start = unquoted_.size();
  for (;;) {
    quote_left_open_ = !line.contains('"');
    unquoted_ += take_until(line, '"');
    if (!take_prefix(line, "\"")) break;
    unquoted_ += '"';
  }
  return std::string_view{unquoted_}.substr(start);
}

[[gnu::flatten]] std::vector<std::string_view>& CellSplitter::split(std::string_view line, char separator) {
  cells_.clear();
  quote_left_open_ = false;
  if (separator == ' ') {
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) cells_.push_back(word);
    return cells_;
  }
  if (!line.contains('"')) {
    for (auto end = line.find(separator); end != std::string_view::npos; end = line.find(separator)) {
      cells_.push_back(trim({line.data(), end}));
      line.remove_prefix(end + 1);
    }
    cells_.push_back(trim(line));
    return cells_;
  }
  unquoted_.clear();
  unquoted_.reserve(line.size());  // Cells point into it, so it must not move.
  const auto rest_of_cell = [&] {
    const auto cell = line.substr(0, line.find(separator));
    line.remove_prefix(cell.size());
    return cell;
  };
  for (;; line.remove_prefix(1)) {
    take_while(line, [](char c) { return c == ' '; });
    if (take_prefix(line, "\"")) {
      cells_.push_back(trim(take_quoted(line)));
      rest_of_cell();
    } else {
      cells_.push_back(trim(rest_of_cell()));
    }
    if (line.empty()) return cells_;
  }
}

}  // namespace gpusol
