#pragma once

#include <string>

#include "sources/live/host/process_table.hpp"

namespace gpusol {

/// Whether PIDs from the GPU driver are those of the namespace that `procfs` shows.
bool driver_pids_are_local(const std::string& procfs, bool driver_translates_pids);

/// Whether this process is in a PID namespace, outside which the driver may list nothing.
bool is_in_pid_namespace(const std::string& procfs);

/// Whether a process has a GPU device open. Where the driver's PIDs may be of another namespace,
/// only this shows that the local process of that number is the one meant.
bool has_gpu_open(const ProcessTable& table, int pid);

}  // namespace gpusol
