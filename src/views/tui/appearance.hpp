#pragma once

#include <cstdint>

namespace gpusol::tui {

enum class ThemeName : std::uint8_t { Dark, Light, HighContrast };

struct Appearance {
  ThemeName theme = ThemeName::Dark;
  bool colour = true;
  bool ascii = false;
};

}  // namespace gpusol::tui
