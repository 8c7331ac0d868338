#pragma once

#include "sources/live/driver/driver_client.hpp"
#include "sources/live/nvidia/routes/router.hpp"
#include "sources/live/nvidia/sleep_watch.hpp"

namespace gpusol::nvidia {

/// NVIDIA GPUs: NVML's readings, with the counters of the best route. Its calls are those of DriverClient.
class NvidiaSource {
 public:
  NvidiaSource(const Options& options, const std::string& sysfs);

  void connect(Deadline deadline);
  void request();

  /// It must be the first to add GPUs to the frame.
  void collect(Deadline deadline, Frame& frame);

  /// Completes the counters. Whose GPU it is decides that, so the frame's processes must have their names.
  void add_counters(Frame& frame) {
    if (!nvml_.is_resting()) router_.add_counters(frame);
  }

  /// While it is released, no process of gpusol's has the driver open.
  void release_driver(bool is_released);

  void release_sampling(bool is_released) { router_.release_sampling(is_released); }

  /// Whether a route to the counters has yet to give its first answer.
  [[nodiscard]] bool is_opening_counters() const { return router_.is_opening(); }

  /// Whether the PCI bus has one of NVIDIA's GPUs, with or without a driver.
  [[nodiscard]] bool is_installed() const { return !sleep_.addresses().empty(); }

 private:
  /// Returns whether there is a reason to.
  bool rest_if_needed();

  Router router_;
  DriverClient nvml_;
  SleepWatch sleep_;
  bool keeps_gpus_awake_;
  bool is_released_ = false;
};

}  // namespace gpusol::nvidia
