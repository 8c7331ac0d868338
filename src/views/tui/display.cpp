#include "views/tui/display.hpp"

#include <fmt/format.h>

#include <bit>
#include <span>
#include <utility>

#include "base/utf8.hpp"

namespace gpusol::tui {
namespace {

char in_ascii(std::string_view glyph) {
  if (glyph >= "⠀" && glyph <= "⣿") {
    const unsigned dots = ((glyph[1] & 0x03U) << 6U) | (glyph[2] & 0x3FU);
    constexpr unsigned lowest_row = 0xC0;
    if (std::popcount(dots) > 3) return std::popcount(dots) > 5 ? '#' : ':';
    return (dots & ~lowest_row) == 0 ? '_' : '-';
  }
  constexpr auto twins = std::to_array<std::pair<std::string_view, char>>({{"─", '-'},
                                                                           {"│┃", '|'},
                                                                           {"╭╮╰╯✓", '+'},
                                                                           {"■━", '#'},
                                                                           {"·…", '.'},
                                                                           {"×", 'x'},
                                                                           {"≥→▶▸", '>'},
                                                                           {"≈", '~'},
                                                                           {"●", '*'},
                                                                           {"↓▼", 'v'},
                                                                           {"↑▲", '^'},
                                                                           {"←", '<'},
                                                                           {"°", ' '}});
  const auto* twin =
      std::ranges::find_if(twins, [&](const auto& entry) { return entry.first.contains(glyph); });
  return twin != twins.end() ? twin->second : '?';
}

char one_byte(std::string_view glyph) { return glyph.size() == 1 ? glyph[0] : in_ascii(glyph); }

}  // namespace

Canvas& Display::blank(int width, int height) {
  if (width != next_.width() || height != next_.height()) {
    next_ = shown_ = {width, height};
    forget();
  }
  next_.clear();
  return next_;
}

std::string Display::changes() {
  // Not every terminal clears to the paper's colour, so then each cell is written.
  const bool is_known = std::exchange(is_known_, true);
  std::string bytes;
  const std::string* style = nullptr;
  for (int y = 0; y < next_.height(); ++y) {
    const auto before = shown_.row(y);
    const auto after = next_.row(y);
    std::size_t cursor = after.size();
    for (std::size_t x = 0; x < after.size(); ++x) {
      const Cell& cell = after[x];
      if (is_known && before[x] == cell) continue;
      if (cursor != x) fmt::format_to(std::back_inserter(bytes), "\x1b[{};{}H", y + 1, x + 1);
      const std::string& wanted = theme_.escape(cell.style(), cell.is_chosen());
      if (style == nullptr || *style != wanted) bytes += *(style = &wanted);
      const std::string_view glyph = cell.glyph().empty() ? " " : cell.glyph();
      if (ascii_ || glyph.size() == 1) {
        bytes += one_byte(glyph);
        cursor = x + 1;
        continue;
      }
      bytes += glyph;
      // Beyond the symbols that gpusol draws with, a terminal may have another idea of the width.
      const bool is_wide = display_width(glyph) > 1;
      cursor = glyph[0] == '\xE2' && !is_wide ? x + 1 : after.size();
      if (is_wide) ++x;
    }
  }
  std::swap(next_, shown_);
  return bytes;
}

}  // namespace gpusol::tui
