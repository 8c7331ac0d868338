#pragma once

#include "model/frame.hpp"
#include "model/rate.hpp"
#include "sources/host/traffic.hpp"

namespace gpusol {

/// The machine's CPU, memory, network, storage and pressure.
class HostMeter {
 public:
  explicit HostMeter(Roots roots) : roots_{std::move(roots)} {}

  /// Rates cover the time since the last call.
  HostReadings read(Seconds elapsed);

  /// The whole disks, as of the last call.
  [[nodiscard]] const ByteCounts& disks() const { return disk_counts_; }

 private:
  void read_cpu(HostReadings& host);
  void read_network(HostReadings& host, Seconds elapsed);
  void read_storage(HostReadings& host, Seconds elapsed);

  Roots roots_;
  Reading busy_ticks_, all_ticks_;
  Rate cpu_stall_, memory_stall_, storage_stall_;
  TrafficMeter interfaces_, loopback_, infiniband_, disks_, nfs_;
  ByteCounts disk_counts_;
};

}  // namespace gpusol
