#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/stop.hpp"

namespace gpusol {

/// The processes that have a device open. Only a look at all of a process's files finds one, so it is looked
/// at when it is new, and then ever less often, down to every five minutes. Without root, other users' do not
/// show.
class DeviceHolders {
 public:
  /// The path of the device begins with one of `starts`.
  DeviceHolders(std::string procfs, std::vector<std::string> starts)
      : procfs_{std::move(procfs)}, starts_{std::move(starts)} {}

  /// The numbers of the descriptors, by PID.
  std::map<int, std::vector<std::string>> find();

  /// The PIDs of those that are not known to be monitors, which open a GPU only to watch it.
  std::vector<int> find_users();

 private:
  struct Known {
    std::vector<std::string> descriptors;
    Deadline look_at;
    Seconds wait{1};
  };

  void list_processes();

  std::string procfs_;
  std::vector<std::string> starts_;
  std::map<int, Known> processes_;
  Deadline listed_at_;
};

}  // namespace gpusol
