#include "base/csv.hpp"

#include <fmt/format.h>
#include <cmath>

#include "base/utf8.hpp"

namespace gpusol {

std::string text_cell(std::string_view text) {
  std::string cell = printable(text);
  // A spreadsheet would run it as a formula.
  if (const auto first = cell.find_first_not_of(' ');
      first != std::string::npos && std::string_view{"=+-@"}.contains(cell[first])) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  for (auto at = cell.find('"'); at != std::string::npos; at = cell.find('"', at + 2)) cell.insert(at, "\"");
  return '"' + cell + '"';
}

std::string number_cell(Reading reading) {
  return reading ? fmt::to_string(std::round(*reading * 1e4) / 1e4) : "";
}

}  // namespace gpusol
