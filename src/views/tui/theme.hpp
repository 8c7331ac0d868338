#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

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

/// How a terminal is told to draw in each style.
class Theme {
 public:
  explicit Theme(const Appearance& appearance);

  /// The escape sequence that sets the colours and the weight, whatever they were before.
  [[nodiscard]] const std::string& escape(Style style, bool chosen) const {
    return escapes_.at(std::to_underlying(style)).at(chosen ? 1 : 0);
  }

 private:
  std::array<std::array<std::string, 2>, style_count> escapes_;
};

}  // namespace gpusol::tui
