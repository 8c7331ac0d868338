#pragma once

#include <map>
#include <set>

#include <span>
#include "sources/live/driver/messages.hpp"
#include "sources/live/host/device_holders.hpp"

namespace gpusol::amd {

/// The processes that draw on a card, by /proc/PID/fdinfo.
class DrmClients {
 public:
  DrmClients(std::string procfs, std::string pci_address)
      : procfs_{std::move(procfs)}, pci_address_{std::move(pci_address)} {}

  /// Adds those that the message lacks. ROCm's queues are in no engine's time, so its processes keep none.
  void add_to(GpuMessage& message);

 private:
  /// The highest time seen, in nanoseconds, by client and engine.
  using EngineTimes = std::map<std::string, double>;

  std::optional<ProcessMessage> read_process(int pid, std::span<const std::string> descriptors,
                                             EngineTimes& known, Seconds elapsed,
                                             std::set<std::string>& counted) const;

  std::string procfs_, pci_address_;
  DeviceHolders holders_{procfs_, {"/dev/dri/"}};
  std::map<int, EngineTimes> engine_times_;
  Deadline read_at_;
};

}  // namespace gpusol::amd
