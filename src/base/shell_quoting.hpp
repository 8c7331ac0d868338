#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"

namespace gpusol {

/// Whether a shell takes the character for itself wherever it stands in an argument.
constexpr bool is_plain_in_shell(char c) {
  return is_letter(c) || is_digit(c) || std::string_view{"_-./:=,+@%"}.contains(c);
}

/// One word for a shell, on one line. Control characters and broken UTF-8 need the form $'…', which bash, zsh
/// and ksh have.
std::string shell_quoted(std::string_view word);

}  // namespace gpusol
