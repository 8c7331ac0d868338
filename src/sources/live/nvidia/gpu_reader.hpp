#pragma once

#include <map>
#include <optional>

#include "sources/live/driver/gpu_threads.hpp"
#include "sources/live/nvidia/gauges.hpp"
#include "sources/live/nvidia/gpm.hpp"
#include "sources/live/nvidia/process_list.hpp"

namespace gpusol::nvidia {

class GpuReader final : public GpuProbe {
 public:
  GpuReader(const Nvml& nvml, int index, bool use_gpm) : nvml_{&nvml}, use_gpm_{use_gpm}, processes_{nvml} {
    message_.index = index;
  }

  const GpuMessage& identify() override;
  const GpuMessage& read(std::uint32_t tick) override;

 private:
  void read_counters(std::optional<unsigned> instance_id, GpuReadings& readings);
  void read_processes(bool has_changed);
  void read_slices();
  void read_shared_memory();

  const Nvml* nvml_;
  bool use_gpm_;
  nvmlDevice_t device_ = nullptr;
  std::optional<Gauges> gauges_;
  SlowGauge mig_mode_{10};
  ProcessList processes_;
  PeriodicTimer list_timer_{5}, busy_timer_{3};
  std::map<std::optional<unsigned>, GpmSession> sessions_;  ///< By GPU instance.
  GpuMessage message_;
};

}  // namespace gpusol::nvidia
