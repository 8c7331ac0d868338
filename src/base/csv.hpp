#pragma once

#include <string>
#include <string_view>

#include "base/reading.hpp"

namespace gpusol {

/// A cell of CSV in which outside text stays text, also in a spreadsheet.
std::string text_cell(std::string_view text);

/// A cell with up to four decimals. It is empty for a missing number.
std::string number_cell(Reading reading);

}  // namespace gpusol
