#pragma once

#include <string>
#include <vector>

#include "os/process/worker_process.hpp"

// What `doctor` asks about CUDA and CUPTI. None of it touches a GPU.
namespace gpusol::nvidia {

struct LibraryProbe {
  Result<std::string> cuda;   ///< The library and its version, in words.
  Result<std::string> cupti;  ///< The same.
  std::string chip_problem;   ///< Why the chip that was asked about has no plan.
  std::vector<std::string> roles, metrics, roles_left_out;
  std::size_t passes = 0;
};

/// Runs a worker and waits for it. `chip` may be empty, and `given` is --cupti's value.
LibraryProbe probe_libraries(const std::string& given, const std::string& chip);

extern const WorkerEntry library_probe_worker;

}  // namespace gpusol::nvidia
