#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace gpusol {

/// One allocation in Slurm's accounting. What its records lacked is empty.
struct SlurmJob {
  std::string id;        ///< As SLURM_JOB_ID and the job's cgroup have it.
  std::string shown_id;  ///< As people know it, such as "4411_3" for a task of an array.
  std::string name, user, account, state;
  std::optional<Time> start, end;
  std::size_t gpus = 0;
  std::vector<std::string> nodes;  ///< Only if each can have had the same number of its GPUs.
};

}  // namespace gpusol
