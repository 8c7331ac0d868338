#pragma once

#include <ftxui/dom/elements.hpp>
#include <ftxui/dom/node.hpp>
#include <functional>

#include "views/tui/line.hpp"

namespace gpusol::tui {

using ftxui::Element;

/// What stands in a panel's border.
struct Titles {
  Line left, right, bottom;
};

/// Makes FTXUI elements in a theme, and remembers where those that can be clicked were drawn.
///
/// FTXUI's own text, border and canvas allocate for each cell, which took most of a frame's CPU.
class Painter {
 public:
  explicit Painter(const Appearance& appearance) : theme_{appearance} {}

  [[nodiscard]] const Theme& theme() const { return theme_; }

  /// It takes the width that it is given, and cuts what does not fit.
  Element text(Lines lines);

  /// A rounded border, with a column of space inside each side.
  Element panel(Titles titles, Element content);
  Element panel(Titles titles, Lines lines) { return panel(std::move(titles), text(std::move(lines))); }
  static constexpr int panel_width = 4, panel_height = 2;

  /// Takes any room that is left, and calls `draw` once it knows which.
  static Element free_form(std::function<void(ftxui::Screen&, const ftxui::Box&)> draw);

  /// Draws from that cell to `x_max` at most.
  void draw(ftxui::Screen& screen, const Line& line, int x, int y, int x_max);

  void forget_targets() { targets_.clear(); }

  /// The action is None where nothing was drawn that can be clicked.
  [[nodiscard]] Target target_at(int x, int y) const;

 private:
  Theme theme_;
  std::vector<std::pair<ftxui::Box, Target>> targets_;
};

Element with_height(int height, Element element);

}  // namespace gpusol::tui
