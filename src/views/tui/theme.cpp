#include "views/tui/theme.hpp"

#include <ftxui/screen/color.hpp>
#include <ftxui/screen/terminal.hpp>

namespace gpusol::tui {
namespace {

using ftxui::Color;

// Numbers in xterm's palette, which FTXUI steps down to 16 colours where it must. The two SOLs are
// blue and orange, which every kind of colour vision tells apart, and trouble also has a sign.
struct Palette {
  std::array<int, style_count> styles;
  int paper, chosen;
};

constexpr int terminals_own = -1;

constexpr auto palettes = std::to_array<Palette>({
    {{terminals_own, terminals_own, 245, 240, 183, 39, 214, 250, 43, 221, 203}, terminals_own, 237},
    {{235, 16, 242, 248, 91, 26, 166, 240, 29, 94, 160}, 231, 254},
    {{231, 231, 252, 252, 231, 51, 214, 231, 87, 226, 210}, 16, terminals_own},
});

Color colour_of(int number) {
  return number == terminals_own ? Color{} : static_cast<Color::Palette256>(number);
}

std::string escape_of(const Appearance& appearance, Style style, bool chosen) {
  const Palette& palette = palettes.at(std::to_underlying(appearance.theme));
  // Sixteen colours have no shade between the paper and dim text.
  const bool has_shade = appearance.colour && palette.chosen != terminals_own &&
                         ftxui::Terminal::ColorSupport() >= ftxui::Terminal::Palette256;
  const bool is_inverted = chosen && !has_shade;
  std::string bytes = "\x1b[0";
  if (style == Style::Strong || style == Style::Key || style == Style::Critical) bytes += ";1";
  if (!appearance.colour && !chosen && (style == Style::Dim || style == Style::Frame)) bytes += ";2";
  if (is_inverted) bytes += ";7";
  if (appearance.colour) {
    const Color text = colour_of(palette.styles.at(std::to_underlying(is_inverted ? Style::Plain : style)));
    const Color paper = colour_of(chosen && has_shade ? palette.chosen : palette.paper);
    if (text.IsOpaque()) bytes += ";" + text.Print(false);
    if (paper.IsOpaque()) bytes += ";" + paper.Print(true);
  }
  return bytes + 'm';
}

}  // namespace

Theme::Theme(const Appearance& appearance) {
  for (std::size_t style = 0; style < style_count; ++style) {
    escapes_.at(style) = {escape_of(appearance, static_cast<Style>(style), false),
                          escape_of(appearance, static_cast<Style>(style), true)};
  }
}

}  // namespace gpusol::tui
