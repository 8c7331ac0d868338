#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Outside text (process names, labels, paths) can hold any bytes. These make it safe to show.
namespace gpusol {

/// Valid UTF-8 without anything that a terminal would act on. A broken sequence, a control
/// character or a change of writing direction becomes U+FFFD; tabs and line breaks become spaces.
std::string printable(std::string_view text);

/// Whether `printable` would return the text unchanged because it is plain ASCII.
bool is_plain_ascii(std::string_view text);

/// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);

struct Glyph {
  std::string_view bytes;
  int width;  ///< In terminal columns.
};

/// Removes the first character of printable text.
Glyph take_glyph(std::string_view& text);

/// Printable text of at most `width` columns, ending in "…" if it was cut.
std::string shortened(std::string_view text, std::size_t width);

/// What follows the last slash, or all of it.
constexpr std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace gpusol
