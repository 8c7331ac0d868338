#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpusol::nvidia {

struct WorkerOptions {
  std::string library;  ///< Empty for the driver's own.
  std::string procfs;
  bool use_gpm = true;
};

/// The first argument of the child process that calls NVML. It is not for users.
inline constexpr std::string_view worker_command = "--nvml-worker";

std::vector<std::string> worker_arguments(const WorkerOptions& options);

/// The child's main function, given what `worker_arguments` made. It ends when its parent goes.
int run_worker(std::span<const std::string_view> arguments);

}  // namespace gpusol::nvidia
