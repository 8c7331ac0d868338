#pragma once

#include <string>
#include <vector>

#include "model/frame.hpp"
#include "os/stop.hpp"

namespace gpusol::nvidia {

/// The PCI addresses of NVIDIA's GPUs, with or without a driver, in order.
std::vector<std::string> installed_gpus(const std::string& sysfs);

/// A laptop turns its GPU off while nothing uses it, and an open NVML counts as a use. This says when to keep
/// away from the driver. It reads only files that do not wake the GPU.
class SleepWatch {
 public:
  explicit SleepWatch(const std::string& sysfs);

  /// Asleep while every GPU sleeps, and TurnedOff while idle ones get the time to fall asleep.
  std::optional<Missing> reason_to_keep_away();

  /// Takes note of whether NVIDIA's GPUs in the frame are in use.
  void observe(const Frame& frame);

  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  [[nodiscard]] bool all_have(const char* file, bool (*holds)(std::string_view text)) const;

  std::string devices_;
  std::vector<std::string> addresses_;
  bool may_sleep_;
  Deadline used_at_ = steady_now(), away_until_;
};

}  // namespace gpusol::nvidia
