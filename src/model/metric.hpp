#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/number_format.hpp"
#include "base/reading.hpp"

namespace gpusol {

enum class Unit : std::uint8_t {
  Percent,
  OpenPercent,  ///< A percentage that can pass 100.
  Bytes,
  BytesPerSecond,
  Watts,
  Joules,
  Celsius,
  Megahertz,
  Cores,
  Teraflops,
  Duration,  ///< In seconds.
  PerSecond,
  Count,
};

template <class Owner>
struct Metric {
  std::string_view key;  ///< The path in its JSON object, with at most one dot.
  Unit unit;
  Reading Owner::* field;
  std::string_view help;
};

/// "memory" for "memory.used_bytes", and empty for a key without a dot.
constexpr std::string_view group_of(std::string_view key) {
  const auto dot = key.find('.');
  return dot == std::string_view::npos ? std::string_view{} : key.substr(0, dot);
}

/// "used_bytes" for "memory.used_bytes".
constexpr std::string_view leaf_of(std::string_view key) { return key.substr(key.find('.') + 1); }

template <class Owner, std::size_t Size>
constexpr Owner all_missing(const std::array<Metric<Owner>, Size>& metrics, Missing reason) {
  Owner owner;
  for (const auto& metric : metrics) owner.*metric.field = reason;
  return owner;
}

/// The reading, or OutOfRange when no hardware could have produced it. The bounds are far above
/// today's machines and below the all-ones markers that drivers use.
constexpr Reading plausible(Reading reading, Unit unit) {
  if (!reading) return reading;
  const auto within = [reading](double low, double high) {
    return *reading >= low && *reading <= high ? reading : Missing::OutOfRange;
  };
  switch (unit) {
    // A ratio of two counters that are not read at one instant can land just above 100.
    case Unit::Percent: return *reading > 100 && *reading < 100.5 ? Reading{100.0} : within(0, 100);
    case Unit::OpenPercent: return within(0, 250);
    case Unit::Watts: return within(0, 20'000);
    case Unit::Celsius: return within(-60, 200);
    case Unit::Megahertz: return within(0, 50'000);
    case Unit::Cores: return within(0, 1e6);
    default: return within(0, 1e14);
  }
}

}  // namespace gpusol
