#include "os/time_zone.hpp"
#include "os/machine.hpp"

#include <fmt/chrono.h>

#include <cstdlib>

namespace gpusol {
namespace {

namespace chrono = std::chrono;

// An empty name is the machine's zone.
const chrono::time_zone* find_zone(std::string_view name) noexcept {
  try {
    // Only one thread may load it: the libstdc++ of conda-forge looks for its folder without a lock.
    static const chrono::tzdb& zones = chrono::get_tzdb();
    return name.empty() ? zones.current_zone() : zones.locate_zone(name);
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

Result<TimeZone> TimeZone::named(std::string_view name) {
  TimeZone result;
  result.zone_ = find_zone(name == "utc" ? "UTC" : name);
  if (result.zone_ == nullptr)
    return failure("'{}' is not a time zone. Give one like UTC or Europe/Berlin", name);
  return result;
}

const chrono::time_zone& TimeZone::zone() const {
  if (zone_ != nullptr) return *zone_;
  const std::string setting = variable("TZ");  // current_zone() does not look at it.
  std::string_view name = setting;
  if (name.starts_with(':')) name.remove_prefix(1);
  zone_ = find_zone(name.starts_with('/') ? "" : name);
  if (zone_ == nullptr) zone_ = chrono::locate_zone("UTC");
  return *zone_;
}

std::string_view TimeZone::name() const { return zone().name(); }

TimeZone::Instant TimeZone::to_instant(WallTime time, Instant near) {
  const auto shifted = [time](chrono::seconds offset) { return Instant{time.time_since_epoch() - offset}; };
  const auto second = chrono::floor<chrono::seconds>(time);
  if (second >= steady_from_ && second < steady_until_) return shifted(steady_offset_);

  const auto info = zone().get_info(second);
  const Instant earlier = shifted(info.first.offset);
  if (info.result == chrono::local_info::ambiguous) {
    const Instant later = shifted(info.second.offset);
    return chrono::abs(later - near) < chrono::abs(earlier - near) ? later : earlier;
  }
  constexpr chrono::hours margin{26};  // More than any offset and any change of it.
  steady_from_ = chrono::local_seconds{info.first.begin.time_since_epoch() + margin};
  steady_until_ = chrono::local_seconds{info.first.end.time_since_epoch() - margin};
  steady_offset_ = info.first.offset;
  return earlier;
}

chrono::seconds TimeZone::offset(Instant time) const { return zone().get_info(time).offset; }

std::string TimeZone::format(Instant time) const {
  const auto second = chrono::floor<chrono::seconds>(time);
  const auto info = zone().get_info(second);
  return fmt::format("{:%F %T} {}", second + info.offset, info.abbrev);
}

}  // namespace gpusol
