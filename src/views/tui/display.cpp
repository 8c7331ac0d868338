#include "views/tui/display.hpp"

#include <fmt/format.h>

#include <bit>
#include <span>
#include <utility>

#include "base/utf8.hpp"

namespace gpusol::tui {
namespace {

using ftxui::Pixel;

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

bool same_style(const Pixel& left, const Pixel& right) {
  return left.bold == right.bold && left.dim == right.dim && left.inverted == right.inverted &&
         left.foreground_color == right.foreground_color && left.background_color == right.background_color;
}

bool looks_the_same(const Pixel& left, const Pixel& right) {
  return left.character == right.character && (left.character.empty() || same_style(left, right));
}

std::span<Pixel> row_of(ftxui::Screen& screen, int y) {
  return {&screen.PixelAt(0, y), static_cast<std::size_t>(screen.dimx())};
}

char one_byte(const std::string& glyph) { return glyph.size() == 1 ? glyph[0] : in_ascii(glyph); }

}  // namespace

ftxui::Screen& Display::blank(int width, int height) {
  if (width != next_.dimx() || height != next_.dimy()) {
    next_ = shown_ = {width, height};
    forget();
  }
  for (int y = 0; y < height; ++y) {
    for (Pixel& cell : row_of(next_, y)) cell.character.clear();
  }
  return next_;
}

void Display::set_style(std::string& bytes, const Pixel& cell) const {
  fmt::format_to(std::back_inserter(bytes), "\x1b[0{}{}{}", cell.bold ? ";1" : "", cell.dim ? ";2" : "",
                 cell.inverted ? ";7" : "");
  const ftxui::Color background = cell.background_color.IsOpaque() ? cell.background_color : paper_;
  if (cell.foreground_color.IsOpaque()) bytes.append(";").append(cell.foreground_color.Print(false));
  if (background.IsOpaque()) bytes.append(";").append(background.Print(true));
  bytes += 'm';
}

std::string Display::changes() {
  // Not every terminal clears to the paper's colour, so then each cell is written.
  const bool is_known = std::exchange(is_known_, true);
  std::string bytes;
  Pixel space;
  space.character = " ";
  const Pixel* style = nullptr;
  for (int y = 0; y < next_.dimy(); ++y) {
    const auto before = row_of(shown_, y);
    const auto after = row_of(next_, y);
    std::size_t cursor = after.size();
    for (std::size_t x = 0; x < after.size(); ++x) {
      if (is_known && looks_the_same(before[x], after[x])) continue;
      const Pixel& cell = after[x].character.empty() ? space : after[x];
      if (cursor != x) fmt::format_to(std::back_inserter(bytes), "\x1b[{};{}H", y + 1, x + 1);
      if (style == nullptr || !same_style(*style, cell)) set_style(bytes, *(style = &cell));
      const std::string& glyph = cell.character;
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
