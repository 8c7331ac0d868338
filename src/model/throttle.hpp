#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/reading.hpp"

// Reasons for a lowered clock. The bits are NVML's, which DCGM and nvidia-smi print too.
namespace gpusol {

/// Idle, application clocks and display clock are states or settings, not losses.
inline constexpr std::uint64_t harmless_throttle_bits = 0x1U | 0x2U | 0x100U;

/// A reading of the vendor's mask. Bits that have no name yet are kept.
constexpr Reading throttle_from_mask(std::uint64_t mask) {
  if (mask >> 30U != 0) return Missing::OutOfRange;
  return static_cast<double>(mask & ~harmless_throttle_bits);
}

/// "power-cap", or "unknown-0x200" for a bit that has no name yet.
std::string throttle_name(std::uint64_t bit);

/// The names of the reasons in a reading that has a value.
std::vector<std::string> throttle_names(Reading throttle);

/// The same, with commas between them.
std::string throttle_words(Reading throttle);

/// The bit with that name, or 0.
std::uint64_t throttle_bit(std::string_view name);

}  // namespace gpusol
