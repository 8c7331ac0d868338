#pragma once

#include <map>
#include <variant>

#include "base/result.hpp"
#include "sources/live/host/cgroup_meter.hpp"
#include "sources/live/host/owner.hpp"
#include "sources/live/host/process_tree.hpp"

namespace gpusol {

/// The id of the workload that is the process tree under that PID.
std::string tree_id(int root);

/// Names the GPU processes of a frame, and adds the workloads that they and the watched ones belong to.
class WorkloadTracker {
 public:
  explicit WorkloadTracker(const Roots& roots);

  /// Follows a PID or a cgroup, with or without a GPU, until it ends.
  Result<> watch(const std::string& target);

  /// Follows exactly that process's tree, also inside a pod, container or Slurm job.
  Result<Job> follow_job(int pid);

  /// As of the last update.
  [[nodiscard]] bool job_has_ended() const { return job_has_ended_; }

  /// `frame` must have its host figures. Unless `pids_are_local`, a process is named only if it has a GPU
  /// open.
  void update(Frame& frame, Seconds elapsed, const ByteCounts& disks, bool pids_are_local);

 private:
  struct Tracked {
    Workload workload;
    std::variant<ProcessTree, CgroupMeter> meter;
    int pid = 0;  ///< A member, for what only processes show. 0 when none is known.
    double start_ticks = 0;
    std::string member_cgroups;
    bool watched = false;
    bool holds_gpu = false;  ///< In this round.
    ThrottleMeter throttle;
    TrafficMeter network;
  };

  /// What was worked out for a GPU process.
  struct Placement {
    double start_ticks = 0;
    std::string cgroups;
    std::string workload;
  };

  void name_process(Process& process, bool pids_are_local, std::map<int, Placement>& placements);
  bool is_in_job(int pid);
  Tracked& track(ProcessTable::Entry& entry, bool as_root);
  Tracked& track_owner(ProcessTable::Entry& entry, const Owner& owner);
  Tracked& track_tree(ProcessTable::Entry& root);
  [[nodiscard]] bool has_ended(const Tracked& tracked);
  void measure(Tracked& tracked, Seconds elapsed, const ByteCounts& disks);
  void read_allocation(Tracked& tracked, Reading host_cores);
  InOut read_network(Tracked& tracked, Seconds elapsed);
  const CgroupLimits& limits(const std::string& key, const auto& find_cgroup);

  Roots roots_;
  ProcessTable table_;
  ChildFinder child_finder_;
  std::vector<int> own_ancestors_;
  std::map<std::string, Tracked> tracked_;
  std::map<int, Placement> placements_;
  std::map<std::string, CgroupLimits> limits_;
  Seconds limits_age_{};
  std::string job_;  ///< Its workload, if there is a job.
  bool job_has_ended_ = false;
};

}  // namespace gpusol
