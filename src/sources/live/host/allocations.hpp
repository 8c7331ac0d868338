#pragma once

#include <map>

#include "model/frame.hpp"
#include "os/stop.hpp"
#include "sources/live/host/kernel_files.hpp"

namespace gpusol {

/// The GPUs that Slurm or the kubelet has given to a workload, whether or not it has a process on them. It
/// reads only files of this node, and asks no server.
class Allocations {
 public:
  explicit Allocations(Roots roots) : roots_{std::move(roots)} {}

  /// Adds the GPUs to the frame's workloads, and the workloads that it lacks.
  void add_to(Frame& frame);

 private:
  struct Allocation {
    Workload workload;
    std::string cgroup;                ///< Its folder, which goes when it ends.
    std::vector<std::string> devices;  ///< As its scheduler names them.
  };

  void read_slurm_jobs();
  void read_pods();
  void read_minors(const Frame& frame);
  [[nodiscard]] const Gpu* gpu_named(const Frame& frame, const Allocation& allocation,
                                     std::string_view name) const;
  void add(Frame& frame, const Allocation& allocation) const;

  Roots roots_;
  Deadline due_at_;
  std::vector<Allocation> allocations_;
  std::map<std::string, int> minors_;  ///< The numbers of the device files, by GPU.
};

}  // namespace gpusol
