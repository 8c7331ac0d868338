#pragma once

#include <algorithm>
#include <string>

#include "base/strings.hpp"

namespace gpusol::prometheus {

/// A regular expression that the name fits. Outside text goes into a query only as letters, digits, dashes
/// and wildcards.
inline std::string pattern_for(std::string_view name) {
  std::string pattern{name};
  std::ranges::replace_if(pattern, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '.');
  return pattern;
}

}  // namespace gpusol::prometheus
