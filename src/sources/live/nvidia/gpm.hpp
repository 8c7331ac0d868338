#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>

#include "model/frame.hpp"
#include "sources/live/nvidia/nvml.hpp"
#include "sources/live/nvidia/stuck_counters.hpp"

namespace gpusol::nvidia {

/// The hardware counters of one GPU or GPU instance through GPM, on Hopper and newer.
/// Only one thread may use a session: sharing GPM's buffers has crashed machines.
class GpmSession {
 public:
  GpmSession(const Nvml& nvml, nvmlDevice_t device, std::optional<unsigned> instance_id);
  GpmSession(const GpmSession&) = delete;
  GpmSession& operator=(const GpmSession&) = delete;
  ~GpmSession() { close(); }

  /// Sets the counters to their means since the last call, and the link rates too where it has
  /// them. `readings.busy_pct` must be read first. After a failure, the next call starts over.
  void read(GpuReadings& readings);

 private:
  std::optional<Missing> take_sample();
  std::optional<Missing> evaluate(GpuReadings& readings);
  void close();

  // The request grew from release to release while its version stayed 1, so a newer driver may
  // expect more room than the header has.
  struct Request {
    nvmlGpmMetricsGet_t metrics{};
    std::array<char, 16U << 10U> spare{};
  };

  const Nvml* nvml_;
  nvmlDevice_t device_;
  std::optional<unsigned> instance_id_;
  bool unusable_ = false;
  StuckCounterDetector stuck_detector_;
  nvmlGpmSample_t older_ = nullptr;
  nvmlGpmSample_t newer_ = nullptr;
  std::optional<std::chrono::steady_clock::time_point> sampled_at_;
  std::unique_ptr<Request> request_;
};

}  // namespace gpusol::nvidia
