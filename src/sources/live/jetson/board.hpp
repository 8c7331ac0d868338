#pragma once

#include "model/frame.hpp"
#include "sources/live/host/kernel_files.hpp"

// The files of a Jetson. Up to Orin, its GPU has the nvgpu driver, about which NVML tells nothing.
namespace gpusol::jetson {

/// The GPU's folder in sysfs. Empty on any other machine.
std::string find_gpu(const std::string& sysfs);

/// The board's, since the GPU has none of its own.
std::string board_name(const Roots& roots);

/// The supply that feeds the GPU. On Orin it also feeds other parts of the chip.
struct PowerRail {
  std::string label, voltage_file, current_file;

  [[nodiscard]] Reading power_w() const;
};
PowerRail find_power_rail(const std::string& sysfs);

/// The file of the GPU's temperature. Empty if there is none.
std::string find_thermometer(const std::string& sysfs);

/// From the folder of a devfreq device. Readings that have a value stay.
void add_clocks(const std::string& folder, GpuReadings& readings);

/// The memory's clock and Memory SOL, which need root.
void read_memory_controller(const std::string& sysfs, GpuReadings& readings);

}  // namespace gpusol::jetson
