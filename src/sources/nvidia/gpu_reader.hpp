#pragma once

#include <map>
#include <optional>

#include "sources/nvidia/gauges.hpp"
#include "sources/nvidia/gpm.hpp"
#include "sources/nvidia/process_list.hpp"

namespace gpusol::nvidia {

/// Reads one GPU with its slices and processes. Any call can hang, so each has a thread of its own.
class GpuReader {
 public:
  GpuReader(const Nvml& nvml, int index, bool use_gpm) : nvml_{&nvml}, use_gpm_{use_gpm}, processes_{nvml} {
    message_.index = index;
  }

  /// Finds out which GPU this is. The message has tick 0 and no readings.
  const GpuMessage& identify();

  const GpuMessage& read(std::uint32_t tick);

 private:
  void read_counters(std::optional<unsigned> instance_id, GpuReadings& readings);
  void read_slices();
  void read_shared_memory();

  const Nvml* nvml_;
  bool use_gpm_;
  nvmlDevice_t device_ = nullptr;
  std::optional<Gauges> gauges_;
  ProcessList processes_;
  std::map<std::optional<unsigned>, GpmSession> sessions_;  ///< By GPU instance.
  GpuMessage message_;
};

}  // namespace gpusol::nvidia
