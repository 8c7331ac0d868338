#pragma once

#include <string>

#include "views/tui/canvas.hpp"

namespace gpusol::tui {

/// Knows what the terminal shows, so that only the cells that changed travel to it.
class Display {
 public:
  explicit Display(const Appearance& appearance) : ascii_{appearance.ascii}, theme_{appearance} {}

  /// An empty picture to draw on. It must have at least one cell.
  Canvas& blank(int width, int height);

  /// The bytes that make the terminal show that picture.
  std::string changes();

  /// Something else has drawn on the terminal.
  void forget() { is_known_ = false; }

 private:
  bool ascii_;
  Theme theme_;
  Canvas next_{0, 0}, shown_{0, 0};
  bool is_known_ = false;
};

}  // namespace gpusol::tui
