#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace gpusol {

/// Why a figure has no value. History stores these numbers, so a new reason goes at the end.
enum class Missing : std::uint8_t {
  NotInSource,
  NotSupported,
  NoPermission,
  InUse,
  OutOfRange,
  GpuLost,
  Stalled,
  WarmingUp,
  IntervalTooShort,
  CounterReset,
  StuckAtZero,
  ReadFailed,
  TurnedOff,
  NoLimit,
  NotVisible,
  NotSeparable,
  SamplesLost,
  NoKnownPeak,
  NotInstalled,
  NoRequests,
  NoneSeen,
  Asleep,
  NeedsProfiler,
  NeedsReset,
};

inline constexpr Missing last_reason = Missing::NeedsReset;

/// The reason's public name, such as "not-supported".
std::string_view name_of(Missing reason);

/// The reason with that name. One that only a later release knows becomes NotInSource.
Missing missing_named(std::string_view name);

/// A finite number, or the reason why there is none. An unset reading is missing, never 0.
///
/// The reason is the payload of a NaN. That keeps a reading at eight bytes, and a value read
/// without a check spoils its result instead of passing for a number.
class Reading {
 public:
  constexpr Reading() = default;
  constexpr Reading(Missing reason) : bits_{nan_bits | static_cast<std::uint8_t>(reason)} {}
  constexpr Reading(double value)
      : bits_{std::isfinite(value) ? std::bit_cast<std::uint64_t>(value)
                                   : nan_bits | static_cast<std::uint8_t>(Missing::OutOfRange)} {}

  constexpr explicit operator bool() const { return (bits_ & nan_bits) != nan_bits; }
  constexpr double operator*() const { return std::bit_cast<double>(bits_); }
  [[nodiscard]] constexpr double value_or(double other) const { return *this ? **this : other; }

  /// Meaningful only when there is no value.
  [[nodiscard]] constexpr Missing reason() const { return static_cast<Missing>(bits_ & 0xffU); }

  /// This reading, or `other` when only that one has a value.
  [[nodiscard]] constexpr Reading or_else(Reading other) const { return *this || !other ? *this : other; }

  /// This reading in another unit. A missing one keeps its reason.
  [[nodiscard]] constexpr Reading times(double factor) const { return *this ? **this * factor : *this; }

  friend constexpr bool operator==(Reading, Reading) = default;

 private:
  static constexpr std::uint64_t nan_bits = 0x7ff8'0000'0000'0000;
  std::uint64_t bits_ = nan_bits;
};

/// The sum, or the first reason when either part is missing.
constexpr Reading operator+(Reading left, Reading right) {
  if (!left) return left;
  return right ? Reading{*left + *right} : right;
}

constexpr Reading operator-(Reading left, Reading right) { return left + right.times(-1); }

}  // namespace gpusol
