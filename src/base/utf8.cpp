#include "base/utf8.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

namespace gpusol {
namespace {

constexpr std::string_view replacement = "\uFFFD";

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code;  ///< Negative for a byte that starts no valid sequence.
};

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = -1;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const auto bytes = text.substr(0, std::max<utf8proc_ssize_t>(size, 1));
  text.remove_prefix(bytes.size());
  return {.bytes = bytes, .code = size > 0 ? code : -1};
}

constexpr auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };

bool is_harmless(utf8proc_int32_t code) {
  const bool steers_layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code >= 0 && !steers_layout && utf8proc_category(code) != UTF8PROC_CATEGORY_CC;
}

}  // namespace

bool is_plain_ascii(std::string_view text) { return std::ranges::all_of(text, is_plain); }

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto plain = text.substr(0, std::ranges::find_if_not(text, is_plain) - text.begin());
    result += plain;
    text.remove_prefix(plain.size());
    if (text.empty()) break;
    const auto [bytes, code] = take_character(text);
    if (code == '\t' || code == '\n' || code == '\r') {
      result += ' ';
    } else {
      result += is_harmless(code) ? bytes : replacement;
    }
  }
  return result;
}

Glyph take_glyph(std::string_view& text) {
  if (!text.empty() && is_plain(text.front())) return {std::exchange(text, text.substr(1)).substr(0, 1), 1};
  const auto [bytes, code] = take_character(text);
  return {bytes, utf8proc_charwidth(code)};
}

std::size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  std::size_t width = 0;
  while (!text.empty()) width += take_glyph(text).width;
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  std::string safe = printable(text);
  if (display_width(safe) <= width) return safe;
  if (width == 0) return {};
  std::string result;
  std::string_view rest = safe;
  for (std::size_t used = 0;;) {
    const Glyph glyph = take_glyph(rest);
    used += glyph.width;
    if (used >= width) return result + "…";
    result += glyph.bytes;
  }
}

}  // namespace gpusol
