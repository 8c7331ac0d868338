#pragma once

#include <array>

#include "model/frame.hpp"
#include "sources/live/host/kernel_files.hpp"

namespace gpusol::amd {

/// What the binary file gpu_metrics says, in versions 1.3 to 1.9. Any other has only reasons, and so has
/// whatever lies past the end of a short one.
struct MetricsTable {
  GpuReadings readings;
  bool is_of_apu = false;
  bool is_of_mi300 = false;  ///< Or later. Their figure for the memory controller is bandwidth.
  Reading xgmi_read_bytes, xgmi_written_bytes;
  /// The firmware's ticks, and those under PROCHOT, the power limit, and the heat of socket, regulator and
  /// HBM.
  std::array<Reading, 6> ticks;
  std::array<Reading, 8> partition_busy_pct;  ///< In versions 1.6 to 1.8.
  std::vector<double> chiplet_busy_pct;       ///< In version 1.9.

  [[nodiscard]] Reading busy_pct_of(std::size_t partition, std::size_t partitions) const;
};

MetricsTable read_metrics_table(const KernelFile& file);

/// The reasons that held the clock back between two tables, for one tick in a hundred or more.
Reading throttle_between(const MetricsTable& before, const MetricsTable& after);

/// 4 for 16 GT/s.
Reading pcie_generation_of(Reading gigatransfers);

}  // namespace gpusol::amd
