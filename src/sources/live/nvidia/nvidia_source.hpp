#pragma once

#include "sources/live/driver/driver_client.hpp"
#include "sources/live/nvidia/routes/router.hpp"

namespace gpusol::nvidia {

/// NVIDIA GPUs: NVML's readings, with the counters of the best route. Its calls are those of DriverClient.
class NvidiaSource {
 public:
  explicit NvidiaSource(const Options& options);

  void connect(Deadline deadline) { nvml_.connect(deadline); }

  void request() {
    if (nvml_.request()) router_.request();
  }

  /// It must be the first to add GPUs to the frame.
  void collect(Deadline deadline, Frame& frame) {
    nvml_.collect(deadline, frame);
    router_.collect(deadline, frame);
  }

  /// Whether a route to the counters has yet to give its first answer.
  [[nodiscard]] bool is_opening_counters() const { return router_.is_opening(); }

 private:
  Router router_;
  DriverClient nvml_;
};

/// Whether the PCI bus has one of NVIDIA's GPUs, with or without a driver.
bool is_installed(const std::string& sysfs);

}  // namespace gpusol::nvidia
