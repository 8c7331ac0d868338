#include "sources/live/nvidia/sleep_watch.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "model/metric.hpp"
#include "os/fs/file.hpp"

namespace gpusol::nvidia {
namespace {

constexpr std::chrono::seconds idle_before_leaving{10}, time_to_fall_asleep{30};

// A display server keeps a few MiB on a GPU that it does not draw on, which lets that sleep.
constexpr double max_sleeping_bytes = 200 * mebibyte;

}  // namespace

std::vector<std::string> installed_gpus(const std::string& sysfs) {
  const std::string bus = sysfs + "/bus/pci/devices/";
  auto addresses = list_directory(bus);
  std::erase_if(addresses, [&](const std::string& address) {
    const auto starts = [&](const char* file, std::string_view start) {
      return read_file(bus + address + file).value_or("").starts_with(start);
    };
    return !starts("/vendor", "0x10de") || !starts("/class", "0x03");
  });
  std::ranges::sort(addresses);
  return addresses;
}

SleepWatch::SleepWatch(const std::string& sysfs)
    : devices_{sysfs + "/bus/pci/devices"},
      addresses_{installed_gpus(sysfs)},
      may_sleep_{all_have("power/control", [](std::string_view text) { return text != "on"; }) &&
                 all_have("uevent", [](std::string_view text) {
                   return text.empty() || text.contains("DRIVER=nvidia");
                 })} {}

bool SleepWatch::all_have(const char* file, bool (*holds)(std::string_view)) const {
  return !addresses_.empty() && std::ranges::all_of(addresses_, [&](const std::string& address) {
    return holds(trim(read_file(fmt::format("{}/{}/{}", devices_, address, file)).value_or("")));
  });
}

std::optional<Missing> SleepWatch::reason_to_keep_away() {
  if (!may_sleep_) return std::nullopt;
  const Deadline now = steady_now();
  if (all_have("power/runtime_status", [](std::string_view text) { return text.starts_with("suspend"); })) {
    away_until_ = {};
    used_at_ = now;
    return Missing::Asleep;
  }
  // Only a GPU that has slept before is known to be able to.
  if (now - used_at_ > idle_before_leaving &&
      all_have("power/runtime_suspended_time", [](std::string_view text) { return to_number(text) > 0.0; }))
    used_at_ = away_until_ = now + time_to_fall_asleep;
  return now < away_until_ ? std::optional{Missing::TurnedOff} : std::nullopt;
}

void SleepWatch::observe(const Frame& frame) {
  const auto is_used = [](const Gpu& gpu) {
    return !gpu.is_amd() &&
           (gpu.readings.busy_pct != 0.0 || gpu.readings.memory_used_bytes.value_or(0) > max_sleeping_bytes);
  };
  if (std::ranges::any_of(frame.gpus, is_used)) used_at_ = steady_now();
}

}  // namespace gpusol::nvidia
