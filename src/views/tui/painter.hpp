#pragma once

#include <ftxui/dom/elements.hpp>
#include <ftxui/dom/node.hpp>
#include <functional>

#include "views/tui/canvas.hpp"
#include "views/tui/line.hpp"

namespace gpusol::tui {

using ftxui::Element;

/// What stands in a panel's border.
struct Titles {
  Line left, right, bottom;
};

/// Makes elements that FTXUI lays out, draws them on a canvas, and remembers where those that can be clicked
/// were drawn.
///
/// FTXUI's own text, border and canvas allocate for each cell, which took most of a frame's CPU.
class Painter {
 public:
  /// Lays the element out over the whole canvas, and draws it over what is there.
  void paint(Canvas& canvas, const Element& element);

  /// It takes the width that it is given, and cuts what does not fit.
  Element text(Lines lines);

  /// A rounded border, with a column of space inside each side.
  Element panel(Titles titles, Element content);
  Element panel(Titles titles, Lines lines) { return panel(std::move(titles), text(std::move(lines))); }
  static constexpr int panel_width = 4, panel_height = 2;

  /// Hides what lies under the element.
  Element covering(Element element);

  /// Takes any room that is left, and calls `draw` once it knows which. That may draw within `visible`.
  using Draw = std::function<void(const ftxui::Box& room, const ftxui::Box& visible)>;
  static Element free_form(Draw draw);

  /// Draws from that cell on, as far as it is visible. Only while painting.
  void draw(const Line& line, int x, int y, const ftxui::Box& visible);
  void draw(Cell cell, int x, int y, const ftxui::Box& visible) {
    if (visible.Contain(x, y)) canvas_->row(y)[x] = cell;
  }

  void forget_targets() { targets_.clear(); }

  /// The action is None where nothing was drawn that can be clicked.
  [[nodiscard]] Target target_at(int x, int y) const;

 private:
  Canvas* canvas_ = nullptr;
  std::vector<std::pair<ftxui::Box, Target>> targets_;
};

Element with_height(int height, Element element);

}  // namespace gpusol::tui
