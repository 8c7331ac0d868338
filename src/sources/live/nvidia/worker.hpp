#pragma once

#include "os/process/worker_process.hpp"

namespace gpusol::nvidia {

/// The child process that calls NVML. Its arguments are the library (empty for the driver's own),
/// where /proc is, and "gpm" or "none".
extern const WorkerEntry nvml_worker;

}  // namespace gpusol::nvidia
