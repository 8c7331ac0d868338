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
  constexpr Reading(Missing reason) : value_{nan_with(reason)} {}
  constexpr Reading(double value) : value_{std::isfinite(value) ? value : nan_with(Missing::OutOfRange)} {}

  constexpr explicit operator bool() const { return !std::isnan(value_); }
  constexpr double operator*() const { return value_; }
  [[nodiscard]] constexpr double value_or(double other) const { return *this ? **this : other; }

  /// Meaningful only when there is no value.
  [[nodiscard]] constexpr Missing reason() const { return static_cast<Missing>(bits() & 0xffU); }

  /// This reading, or `other` when only that one has a value.
  [[nodiscard]] constexpr Reading or_else(Reading other) const { return *this || !other ? *this : other; }

  /// This reading in another unit. A missing one keeps its reason.
  [[nodiscard]] constexpr Reading times(double factor) const { return *this ? **this * factor : *this; }

  friend constexpr bool operator==(Reading left, Reading right) { return left.bits() == right.bits(); }

 private:
  static constexpr double nan_with(Missing reason) {
    return std::bit_cast<double>(0x7ff8'0000'0000'0000U | static_cast<std::uint8_t>(reason));
  }
  [[nodiscard]] constexpr std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(value_); }

  double value_ = nan_with(Missing::NotInSource);
};

/// The sum, or the first reason when either part is missing.
constexpr Reading operator+(Reading left, Reading right) {
  if (!left) return left;
  return right ? Reading{*left + *right} : right;
}

constexpr Reading operator-(Reading left, Reading right) {
  if (!left) return left;
  return right ? Reading{*left - *right} : right;
}

}  // namespace gpusol
