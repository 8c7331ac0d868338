#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "views/tui/theme.hpp"

namespace gpusol::tui {

/// One place on the screen. It is empty until something is drawn there.
class Cell {
 public:
  Cell() = default;

  /// `glyph` is one character in UTF-8.
  Cell(std::string_view glyph, Style style, bool chosen = false)
      : size_{static_cast<std::uint8_t>(std::min(glyph.size(), bytes_.size()))},
        style_{style},
        chosen_{chosen} {
    std::ranges::copy(glyph.substr(0, size_), bytes_.begin());
  }

  [[nodiscard]] std::string_view glyph() const { return {bytes_.data(), size_}; }
  [[nodiscard]] Style style() const { return style_; }
  [[nodiscard]] bool is_chosen() const { return chosen_; }

  friend bool operator==(const Cell&, const Cell&) = default;

 private:
  std::array<char, 4> bytes_{};
  std::uint8_t size_ = 0;
  Style style_ = Style::Plain;
  bool chosen_ = false;
};

/// A picture of the whole screen. FTXUI's own is seven times as large, and each frame passes over it
/// several times.
class Canvas {
 public:
  Canvas(int width, int height)
      : width_{width}, height_{height}, cells_(static_cast<std::size_t>(width) * height) {}

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }

  [[nodiscard]] std::span<Cell> row(int y) {
    return std::span{cells_}.subspan(static_cast<std::size_t>(y) * width_, width_);
  }

  void clear() { std::ranges::fill(cells_, Cell{}); }

 private:
  int width_, height_;
  std::vector<Cell> cells_;
};

}  // namespace gpusol::tui
