#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpusol {

using Seconds = std::chrono::duration<double>;
using Time = std::chrono::sys_time<std::chrono::microseconds>;

/// What a frame's time counts from.
enum class Clock : std::uint8_t {
  Utc,       ///< A real date and time.
  Relative,  ///< The source gave times but no date. They count from its own zero.
  Assumed,   ///< The source gave no times. Its samples were spaced evenly, from zero.
};

std::string_view name_of(Clock clock);

/// `seconds` must be within the years that a Time can hold.
inline Time::duration to_duration(Seconds seconds) {
  // std::chrono::round takes ten times as long, and a log has several of these for each sample.
  return Time::duration{static_cast<Time::rep>((seconds.count() * 1e6) + (seconds.count() < 0 ? -0.5 : 0.5))};
}

/// RFC 3339 in UTC, to the millisecond: "2026-01-05T10:00:01.000Z".
std::string to_rfc3339(Time time);

}  // namespace gpusol
