#include "views/tui/theme.hpp"

#include <ftxui/screen/terminal.hpp>
#include <utility>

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

}  // namespace

Theme::Theme(const Appearance& appearance) : dims_{!appearance.colour} {
  if (!appearance.colour) return;
  const Palette& palette = palettes.at(std::to_underlying(appearance.theme));
  for (std::size_t style = 0; style < style_count; ++style)
    colours_.at(style) = colour_of(palette.styles.at(style));
  paper_ = colour_of(palette.paper);
  // Sixteen colours have no shade between the paper and dim text.
  if (ftxui::Terminal::ColorSupport() >= ftxui::Terminal::Palette256) chosen_ = colour_of(palette.chosen);
}

void Theme::apply(Style style, bool chosen, ftxui::Pixel& cell) const {
  cell.inverted = chosen && !chosen_.IsOpaque();
  cell.foreground_color = colours_.at(std::to_underlying(cell.inverted ? Style::Plain : style));
  cell.background_color = chosen ? chosen_ : Color{};
  cell.bold = style == Style::Strong || style == Style::Key || style == Style::Critical;
  cell.dim = dims_ && !chosen && (style == Style::Dim || style == Style::Frame);
}

}  // namespace gpusol::tui
