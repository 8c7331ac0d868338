#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/logs/log_lines.hpp"

namespace gpusol {

/// nvidia-smi's field names for a table without a header.
struct GuessedColumns {
  std::vector<std::string> names;  ///< "-" for one that is not read.
  bool is_sure = false;  ///< Units and values show each figure. Else the names are only a suggestion.
};

/// Nothing unless most of the lines are rows of numbers with one width.
std::optional<GuessedColumns> guess_columns(LineSpan lines);

}  // namespace gpusol
