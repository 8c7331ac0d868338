#pragma once

#include <vector>

#include "model/catalogue.hpp"
#include "model/rate.hpp"
#include "model/rollup.hpp"
#include "sources/live/nvidia/error_reader.hpp"
#include "sources/live/nvidia/slow_gauge.hpp"

namespace gpusol::nvidia {

/// Sets the memory figures of a GPU or MIG device.
void read_memory(const Nvml& nvml, nvmlDevice_t device, GpuReadings& readings);

/// Everything about one GPU that needs no hardware counter.
///
/// The load and whatever can show a fault are read in each frame. The rest is read less often, but at once
/// when any of those changes.
class Gauges {
 public:
  /// Reads the facts that never change.
  Gauges(const Nvml& nvml, nvmlDevice_t device);

  /// `xids` comes in as zeros, and takes the different Xid errors since the last call.
  [[nodiscard]] GpuReadings read(std::span<int> xids);

  /// Whether the last reading showed another load, other memory in use, or a fault.
  [[nodiscard]] bool has_changed() const { return has_changed_; }

 private:
  /// The driver's own recent samples of one figure.
  struct SampleStream {
    nvmlSamplingType_t type;
    Unit unit;
    double scale;
    unsigned long long newest_us = 0;
  };

  void read_activity(GpuReadings& readings);
  void read_fields(GpuReadings& readings, Seconds elapsed);
  void read_power(GpuReadings& readings, Seconds elapsed);
  void read_slow_gauges(GpuReadings& readings);
  Reading pcie_rate(Reading& last, const nvmlFieldValue_t& field, Seconds elapsed);
  std::expected<Rollup, Missing> read_samples(SampleStream& stream);

  const Nvml* nvml_;
  nvmlDevice_t device_;
  GpuReadings constants_;
  Reading memory_bus_bits_;
  ErrorReader errors_;
  std::chrono::steady_clock::time_point read_at_;
  SampleStream busy_samples_{.type = NVML_GPU_UTILIZATION_SAMPLES, .unit = Unit::Percent, .scale = 1};
  SampleStream power_samples_{.type = NVML_TOTAL_POWER_SAMPLES, .unit = Unit::Watts, .scale = 1e-3};
  std::vector<nvmlSample_t> sample_buffer_;
  Rate energy_, nvlink_rx_, nvlink_tx_;
  Reading pcie_rx_total_, pcie_tx_total_;
  bool pcie_counters_narrow_ = false;
  Reading pcie_retrainings_;
  GpuReadings at_last_change_;
  bool has_changed_ = true;
  SlowGauge sm_clock_{3}, temperature_{3, 1}, pcie_generation_{5};
  SlowGauge memory_clock_{10}, power_limit_{10}, fan_{10, 1}, encoder_{10}, decoder_{10};
};

}  // namespace gpusol::nvidia
