#pragma once

#include "sources/live/host/device_holders.hpp"
#include "sources/live/live_options.hpp"
#include "sources/live/nvidia/kernel_log.hpp"
#include "sources/live/nvidia/nvidia_source.hpp"

namespace gpusol {

/// This machine's GPUs of both vendors, NVIDIA's first. Its calls are those of DriverClient.
class MachineGpus {
 public:
  explicit MachineGpus(const LiveOptions& options);

  void connect(Deadline deadline);
  void request();
  void collect(Deadline deadline, Frame& frame);

  /// These four are NvidiaSource's.
  void add_counters(Frame& frame) {
    if (!jetson_) nvidia_.add_counters(frame);
  }
  void release_driver(bool is_released) { nvidia_.release_driver(is_released); }
  void release_sampling(bool is_released) { nvidia_.release_sampling(is_released); }
  [[nodiscard]] bool is_opening_counters() const { return nvidia_.is_opening_counters(); }

  /// Whether the drivers' PIDs are those that /proc shows.
  [[nodiscard]] bool pids_are_local() const { return pids_are_local_; }

 private:
  void collect_from_nvml(Deadline deadline, Frame& frame);

  nvidia::NvidiaSource nvidia_;
  nvidia::KernelLog kernel_log_;
  std::optional<DriverClient> jetson_;  ///< It stands in for `nvidia_`.
  std::string thor_clock_folder_;       ///< Empty on any other machine.
  std::optional<DeviceHolders> wsl2_holders_;
  std::optional<DriverClient> amd_;
  bool is_amd_only_, pids_are_local_, may_miss_processes_;
};

}  // namespace gpusol
