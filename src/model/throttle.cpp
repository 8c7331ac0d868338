#include "model/throttle.hpp"

#include <fmt/ranges.h>

namespace gpusol {

std::string throttle_name(std::uint64_t bit) {
  switch (bit) {
    case 0x4: return "power-cap";
    case 0x8: return "hardware-slowdown";
    case 0x10: return "sync-boost";
    case 0x20: return "software-thermal";
    case 0x40: return "hardware-thermal";
    case 0x80: return "power-brake";
    default: return fmt::format("unknown-{:#x}", bit);
  }
}

std::vector<std::string> throttle_names(Reading throttle) {
  std::vector<std::string> names;
  for (auto mask = static_cast<std::uint64_t>(*throttle); mask != 0; mask &= mask - 1) {
    names.push_back(throttle_name(mask & -mask));
  }
  return names;
}

std::string throttle_words(Reading throttle) {
  return fmt::to_string(fmt::join(throttle_names(throttle), ", "));
}

std::uint64_t throttle_bit(std::string_view name) {
  for (std::uint64_t bit = 1; bit >> 30U == 0; bit <<= 1U) {
    if (throttle_name(bit) == name) return bit;
  }
  return 0;
}

}  // namespace gpusol
