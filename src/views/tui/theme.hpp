#pragma once

#include <array>
#include <cstdint>
#include <ftxui/screen/pixel.hpp>

#include "views/tui/appearance.hpp"

namespace gpusol::tui {

/// What a piece of text means. A quantity has its style everywhere.
enum class Style : std::uint8_t {
  Plain,
  Strong,
  Dim,
  Frame,
  Key,
  Compute,
  Memory,
  Busy,
  Good,
  Warning,
  Critical
};
inline constexpr std::size_t style_count = 11;

class Theme {
 public:
  explicit Theme(const Appearance& appearance);

  /// Sets all of a cell but its character.
  void apply(Style style, bool chosen, ftxui::Pixel& cell) const;

  /// For the cells that have no background of their own.
  [[nodiscard]] ftxui::Color paper() const { return paper_; }

 private:
  std::array<ftxui::Color, style_count> colours_;
  ftxui::Color paper_, chosen_;
  bool dims_;
};

}  // namespace gpusol::tui
