#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

// The one place that uses the standard library's time zones, which are slow to compile and to load.
namespace gpusol {

class TimeZone {
 public:
  using Instant = std::chrono::sys_time<std::chrono::microseconds>;
  using WallTime = std::chrono::local_time<std::chrono::microseconds>;

  /// The zone that TZ names, else the machine's. It is looked up on first use.
  TimeZone() = default;
  static Result<TimeZone> named(std::string_view name);

  [[nodiscard]] std::string_view name() const;

  /// A time that occurs twice, when the clocks go back, is taken as the one nearer to `near`.
  Instant to_instant(WallTime time, Instant near);

  /// From UTC, at that time.
  [[nodiscard]] std::chrono::seconds offset(Instant time) const;

  /// "2026-01-05 11:00:01 CET"
  [[nodiscard]] std::string format(Instant time) const;

  /// `format` as a function, which must not outlive the zone.
  [[nodiscard]] auto formatter() const {
    return [this](Instant time) { return format(time); };
  }

 private:
  [[nodiscard]] const std::chrono::time_zone& zone() const;

  mutable const std::chrono::time_zone* zone_ = nullptr;
  // A span of wall time that is clear of any change of offset.
  std::chrono::local_seconds steady_from_, steady_until_;
  std::chrono::seconds steady_offset_{};
};

}  // namespace gpusol
