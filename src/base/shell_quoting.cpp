#include "base/shell_quoting.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"

namespace gpusol {

std::string shell_quoted(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, is_plain_in_shell)) return std::string{word};
  const bool needs_escapes = printable(word) != word;
  std::string quoted = needs_escapes ? "$'" : "'";
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    if (!needs_escapes) {
      quoted += c == '\'' ? R"('\'')" : std::string{c};
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (byte < ' ' || byte > '~' || c == '\'' || c == '\\') {
      quoted += fmt::format("\\{:03o}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '\'';
}

}  // namespace gpusol
