#include "sources/live/amd/sensors.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "model/metric.hpp"
#include "sources/live/amd/metrics_table.hpp"

namespace gpusol::amd {
namespace {

// Of lines such as "1: 2660Mhz *" or "1: 16.0GT/s, x16", the highest number after the first `mark`.
Reading highest_level(const KernelFile& levels, char mark) {
  Reading highest = levels ? Missing::NotSupported : levels.reason();
  for (auto line : split(levels.text(), '\n')) {
    take_until(line, mark);
    line = trim(line);
    if (const auto number = take_number(line); number > highest.value_or(0)) highest = number.value_or(0);
  }
  return highest;
}

// A link is no better than the bridges above it.
Reading best_link(const Card& card, std::string_view name) {
  Reading best = card.file(name).number();
  std::string path{name};
  for (int level = 0; best && level < 8; ++level) {
    const Reading above = card.file(path.insert(0, "../")).number();
    if (above.value_or(0) <= 0) break;
    best = std::min(*best, *above);
  }
  return best;
}

// Each line ends in R for a retired page, P for one that is pending, or F where retiring failed.
void read_bad_pages(const Card& card, GpuReadings& readings) {
  const KernelFile pages = card.file("ras/gpu_vram_bad_pages");
  const auto count = [&](char state) {
    const auto has_state = [state](std::string_view line) {
      return trim(line).ends_with(fmt::format(": {}", state));
    };
    return pages ? Reading{static_cast<double>(std::ranges::count_if(split(pages.text(), '\n'), has_state))}
                 : pages.reason();
  };
  const auto any = [](Reading number) { return number.value_or(0) > 0 ? 1.0 : number; };
  readings.retired_pages_total = count('R');
  readings.remap_pending = any(count('P'));
  readings.remap_failed = any(count('F'));
}

}  // namespace

void read_limits(const Card& card, GpuReadings& readings) {
  const KernelFile links = card.file("pp_dpm_pcie");
  readings.sm_clock_max_mhz = highest_level(card.file("pp_dpm_sclk"), ':');
  readings.pcie_max_generation =
      pcie_generation_of(highest_level(links, ':').or_else(best_link(card, "max_link_speed")));
  readings.pcie_max_width = highest_level(links, 'x').or_else(best_link(card, "max_link_width"));
}

void read_sensors(const Card& card, GpuReadings& readings) {
  const auto monitors = list_directory(card.folder + "hwmon");
  const auto sensor = [&](std::string_view name) {
    return monitors.empty() ? Missing::NotSupported
                            : card.file(fmt::format("hwmon/{}/{}", monitors.front(), name)).number();
  };
  readings.busy_pct = card.file("gpu_busy_percent").number();
  readings.memory_busy_pct = card.file("mem_busy_percent").number();
  const Reading average = sensor("power1_average");
  readings.power_w = (average ? average : sensor("power1_input")).times(1e-6);
  readings.power_limit_w = sensor("power1_cap").times(1e-6);
  readings.power_default_limit_w = sensor("power1_cap_default").times(1e-6);
  // The driver numbers them edge, junction and memory. MI300 has no edge.
  const Reading edge = sensor("temp1_input");
  readings.temperature_c = (edge ? edge : sensor("temp2_input")).times(1e-3);
  readings.memory_temperature_c = sensor("temp3_input").times(1e-3);
  readings.sm_clock_mhz = sensor("freq1_input").times(1e-6);
  readings.memory_clock_mhz = sensor("freq2_input").times(1e-6);
  readings.fan_pct = sensor("pwm1").times(100.0 / 255);
  readings.pcie_generation = pcie_generation_of(card.file("current_link_speed").number());
  readings.pcie_width = card.file("current_link_width").number();
}

void read_errors(const Card& card, GpuReadings& readings) {
  const KernelFile memory = card.file("ras/umc_err_count");
  readings.ecc_uncorrected_total = memory.number("ue:");
  readings.ecc_corrected_total = memory.number("ce:");
  readings.link_crc_errors_total = card.file("ras/xgmi_wafl_err_count").number("ce:");
  std::optional<Reading> others;
  for (const auto& name : list_directory(card.folder + "ras")) {
    if (!name.ends_with("_err_count") || name == "umc_err_count") continue;
    const Reading count = card.file("ras/" + name).number("ue:");
    // An error in one block stands, whatever became of the others.
    const bool is_certain = count.value_or(0) + others.value_or(0.0).value_or(0) > 0;
    others = is_certain ? count.value_or(0) + others.value_or(0.0).value_or(0) : others.value_or(0.0) + count;
  }
  readings.chip_uncorrected_total = others.value_or(Missing::NotSupported);
  readings.pcie_replays_total = card.file("pcie_replay_count").number();
  read_bad_pages(card, readings);
}

void read_memory(const Card& card, bool is_apu, GpuReadings& readings) {
  readings.memory_used_bytes = card.file("mem_info_vram_used").number();
  readings.memory_total_bytes = is_apu ? Missing::NotSupported : card.file("mem_info_vram_total").number();
  readings.memory_free_bytes = readings.memory_total_bytes - readings.memory_used_bytes;
  if (is_apu)
    readings.memory_used_bytes = readings.memory_used_bytes + card.file("mem_info_gtt_used").number();
}

}  // namespace gpusol::amd
