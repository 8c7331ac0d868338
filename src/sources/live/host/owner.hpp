#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpusol {

/// The pod, container or Slurm job that a cgroup belongs to.
struct Owner {
  std::string scheduler;
  std::string id;
  std::string path;  ///< The start of the cgroup's path that holds all of the owner.
};

/// The Slurm job in a cgroup's path, even inside a pod that is its node, and else the outermost owner.
std::optional<Owner> owner_of_cgroup(std::string_view path);

/// The same for any of the paths in the text of /proc/PID/cgroup.
std::optional<Owner> owner_of_process(std::string_view cgroups);

}  // namespace gpusol
