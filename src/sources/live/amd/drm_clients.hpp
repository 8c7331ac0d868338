#pragma once

#include <map>
#include <set>

#include "sources/live/driver/messages.hpp"

namespace gpusol::amd {

/// The processes that draw on a card, by /proc/PID/fdinfo. Only a look at all of a process's files finds
/// one, so it is looked at when it is new, and then ever less often, down to every five minutes.
class DrmClients {
 public:
  DrmClients(std::string procfs, std::string pci_address)
      : procfs_{std::move(procfs)}, pci_address_{std::move(pci_address)} {}

  /// Adds those that the message lacks. ROCm's queues are in no engine's time, so its processes keep none.
  void add_to(GpuMessage& message);

 private:
  struct Known {
    std::vector<std::string> descriptors;
    std::map<std::string, double> engine_ns;  ///< The highest seen, by client and engine.
    Deadline look_at;
    Seconds wait{1};
  };

  void find_clients();
  std::optional<ProcessMessage> read_process(int pid, Known& known, Seconds elapsed,
                                             std::set<std::string>& counted) const;

  std::string procfs_, pci_address_;
  std::map<int, Known> processes_;
  Deadline read_at_, listed_at_;
};

}  // namespace gpusol::amd
