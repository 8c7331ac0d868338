#pragma once

#include "model/frame.hpp"
#include "model/rate.hpp"
#include "sources/live/host/traffic.hpp"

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
  struct Pressure {
    ProcFile file;
    Rate stalled;

    Reading read(Seconds elapsed) {
      return percent_of_time(stalled.update(file.read().stalled_seconds(), elapsed));
    }
  };

  void read_cpu(HostReadings& host);
  void read_network(HostReadings& host, Seconds elapsed);
  void read_storage(HostReadings& host, Seconds elapsed);

  Roots roots_;
  ProcFile stat_{roots_.procfs + "/stat"};
  ProcFile meminfo_{roots_.procfs + "/meminfo"};
  ProcFile net_dev_{roots_.procfs + "/net/dev"};
  ProcFile diskstats_{roots_.procfs + "/diskstats"};
  Pressure cpu_pressure_{ProcFile{roots_.procfs + "/pressure/cpu"}};
  Pressure memory_pressure_{ProcFile{roots_.procfs + "/pressure/memory"}};
  Pressure storage_pressure_{ProcFile{roots_.procfs + "/pressure/io"}};
  Reading busy_ticks_, all_ticks_;
  Seconds devices_age_ = Seconds::max();
  HostDevices devices_;
  TrafficMeter interfaces_, loopback_, infiniband_, disks_, nfs_;
  ByteCounts disk_counts_;
};

}  // namespace gpusol
