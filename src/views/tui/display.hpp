#pragma once

#include <ftxui/screen/screen.hpp>
#include <string>

#include "views/tui/theme.hpp"

namespace gpusol::tui {

/// Knows what the terminal shows, so that only the cells that changed travel to it.
class Display {
 public:
  explicit Display(const Appearance& appearance)
      : ascii_{appearance.ascii}, paper_{Theme{appearance}.paper()} {}

  /// An empty picture to draw on. It must have at least one cell.
  ftxui::Screen& blank(int width, int height);

  /// The bytes that make the terminal show that picture.
  std::string changes();

  /// Something else has drawn on the terminal.
  void forget() { is_known_ = false; }

 private:
  void set_style(std::string& bytes, const ftxui::Pixel& cell) const;

  bool ascii_;
  ftxui::Color paper_;
  ftxui::Screen next_{0, 0}, shown_{0, 0};
  bool is_known_ = false;
};

}  // namespace gpusol::tui
