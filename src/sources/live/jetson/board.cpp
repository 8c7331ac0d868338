#include "sources/live/jetson/board.hpp"

#include <fmt/format.h>

#include <array>

#include "base/strings.hpp"

namespace gpusol::jetson {
namespace {

std::vector<std::string> paths_below(const std::string& root, std::string_view pattern) {
  return paths_matching(literal_pattern(root) + std::string{pattern});
}

std::string folder_above(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

// The name has changed with the releases. In the newest, the devfreq device is there only once the GPU has
// been used.
std::string find_gpu(const std::string& sysfs) {
  for (const auto* chip : {"gpu", "ga10b", "gv11b", "gp10b"}) {
    for (const auto& pattern : {fmt::format("/class/devfreq/*.{}/device/load", chip),
                                fmt::format("/bus/platform/devices/*.{}/load", chip)}) {
      if (const auto found = paths_below(sysfs, pattern); !found.empty()) return folder_above(found.front());
    }
  }
  return {};
}

std::string board_name(const Roots& roots) {
  for (const auto& path :
       {roots.sysfs + "/firmware/devicetree/base/model", roots.procfs + "/device-tree/model"}) {
    const KernelFile model{path};
    const auto name = trim(model.text().substr(0, model.text().find('\0')));
    if (!name.empty()) return std::string{name};
  }
  return "NVIDIA Jetson";
}

Reading PowerRail::power_w() const {
  if (label.empty()) return Missing::NotSupported;
  const Reading millivolts = KernelFile{voltage_file}.number();
  return millivolts ? KernelFile{current_file}.number().times(*millivolts * 1e-6) : millivolts;
}

PowerRail find_power_rail(const std::string& sysfs) {
  auto labels = paths_below(sysfs, "/class/hwmon/*/in[0-9]_label");
  labels.append_range(paths_below(sysfs, "/bus/i2c/devices/*/hwmon/*/in[0-9]_label"));
  // Those that feed the least beside the GPU come first.
  for (const std::string_view rail : {"GPU", "VDD_GPU", "VDD_GPU_SOC", "VDD_CPU_GPU_CV"}) {
    for (const std::string& path : labels) {
      if (trim(KernelFile{path}.text()) != rail) continue;
      const char channel = path.at(path.rfind('_') - 1);
      return {std::string{rail}, fmt::format("{}/in{}_input", folder_above(path), channel),
              fmt::format("{}/curr{}_input", folder_above(path), channel)};
    }
  }
  return {};
}

std::string find_thermometer(const std::string& sysfs) {
  for (const auto* zones :
       {"/class/thermal/thermal_zone*/type", "/devices/virtual/thermal/thermal_zone*/type"}) {
    for (const std::string& path : paths_below(sysfs, zones)) {
      if (lower_case(KernelFile{path}.text()).starts_with("gpu-therm")) return folder_above(path) + "/temp";
    }
  }
  return {};
}

void add_clocks(const std::string& folder, GpuReadings& readings) {
  for (const auto& [clock, file] :
       {std::pair{&readings.sm_clock_mhz, "/cur_freq"}, {&readings.sm_clock_max_mhz, "/max_freq"}}) {
    if (!*clock) *clock = KernelFile{folder + file}.number().times(1e-6);
  }
}

// Both files give the busy cycles of a millisecond. The firmware's own bpmp/debug/actmon/mc_all_avg_activity
// is left alone: under load it is about ten times the clock in that unit, and its scale is not published.
void read_memory_controller(const std::string& sysfs, GpuReadings& readings) {
  const Reading clock_hz = KernelFile{sysfs + "/kernel/debug/bpmp/debug/clk/emc/rate"}.number();
  const Reading busy_khz = KernelFile{sysfs + "/kernel/debug/cactmon/mc_all"}.number().or_else(
      KernelFile{sysfs + "/kernel/actmon_avg_activity/mc_all"}.number());
  readings.memory_clock_mhz = clock_hz.times(1e-6);
  readings.dram_pct = clock_hz ? busy_khz.times(100 * 1000 / *clock_hz) : clock_hz;
}

}  // namespace gpusol::jetson
