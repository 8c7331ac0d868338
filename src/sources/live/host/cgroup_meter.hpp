#pragma once

#include "model/frame.hpp"
#include "model/rate.hpp"
#include "sources/live/host/cgroup.hpp"
#include "sources/live/host/traffic.hpp"

namespace gpusol {

/// What a cgroup uses.
class CgroupMeter {
 public:
  explicit CgroupMeter(Cgroup cgroup) : cgroup_{std::move(cgroup)} {}

  /// Sets CPU, memory and storage use, and pressure. Only I/O on `disks` counts, since a volume
  /// and the disk under it both list the same bytes.
  void read(const ByteCounts& disks, Seconds elapsed, WorkloadReadings& readings);

  [[nodiscard]] const Cgroup& cgroup() const { return cgroup_; }

 private:
  Cgroup cgroup_;
  Rate cpu_, cpu_stall_, storage_stall_, read_, written_;
};

/// The share of scheduling periods in which a CPU quota was used up.
class ThrottleMeter {
 public:
  Reading read(const CgroupLimits& limits);

 private:
  CgroupFolder holder_;
  Reading periods_, throttled_periods_;
};

}  // namespace gpusol
