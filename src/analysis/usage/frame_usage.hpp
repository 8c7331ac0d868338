#pragma once

#include <set>

#include "model/frame.hpp"

// Who uses the GPUs of one frame.
namespace gpusol {

enum class Grouping : std::uint8_t { Process, Workload, User };

/// One process on one GPU, or all the processes of a workload or user.
struct FrameUsage {
  std::string name;  ///< Of the workload or user. Empty for processes that cannot be seen.
  std::vector<const Process*> processes;
  std::vector<const Workload*> workloads;
  std::set<const Gpu*> gpus;
  std::optional<int> instance_id;  ///< A single process's MIG slice.

  /// Its part of each device's figure, as a mean over those devices.
  Reading busy_pct, compute_sol_pct, memory_sol_pct;
  /// Counters cannot tell processes apart. A shared device's are split by each process's busy time.
  bool is_estimate = false;
  bool compute_lower_bound = false;

  Reading gpu_memory_bytes, gpu_memory_total_bytes;
  Reading cpu_cores, cpu_allocated_cores, memory_bytes, memory_allocated_bytes;
};

/// The results point into the frame.
std::vector<FrameUsage> usage_by(Grouping grouping, const Frame& frame);

}  // namespace gpusol
