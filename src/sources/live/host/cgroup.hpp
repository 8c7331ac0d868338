#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol {

/// A cgroup's folder for one controller.
struct CgroupFolder {
  std::string mount;  ///< Empty when the cgroup cannot be reached from here.
  std::string path;   ///< Under the mount. Empty for its root.
  bool v2 = true;

  explicit operator bool() const { return !mount.empty(); }
  [[nodiscard]] KernelFile file(std::string_view name) const;
  friend bool operator==(const CgroupFolder&, const CgroupFolder&) = default;
};

/// One cgroup. Under v2 all its folders are the same; under v1 each controller has its own tree.
struct Cgroup {
  CgroupFolder cpu_time, cpu, cpuset, memory, io;
  CgroupFolder unified;  ///< Has the pressure files.

  /// From the text of /proc/PID/cgroup.
  static Cgroup of_process(std::string_view cgroups, const Roots& roots);

  /// By its path, which may start with the mount. Nothing if no controller has it.
  static std::optional<Cgroup> at(std::string_view path, const Roots& roots);

  /// The ancestor that holds all of the pod, container or job. A controller that does not track
  /// the owner is left unreachable: its figures would be those of others too.
  [[nodiscard]] Cgroup of_owner() const;

  /// The path that names it best.
  [[nodiscard]] std::string path() const;
};

/// The tightest limits on a cgroup and its ancestors.
struct CgroupLimits {
  Reading quota_cores = Missing::NoLimit;
  Reading cpuset_cores = Missing::NoLimit;
  Reading memory_bytes = Missing::NoLimit;
  CgroupFolder quota_holder;  ///< Where throttling is counted.
};

CgroupLimits read_limits(const Cgroup& cgroup);

/// The lower of two limits, either of which may be missing.
constexpr Reading tighter(Reading left, Reading right) {
  return left && right && *right < *left ? right : left.or_else(right);
}

}  // namespace gpusol
