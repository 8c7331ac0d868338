#pragma once

#include "os/process/worker_process.hpp"

namespace gpusol::nvidia {

/// The child process that does PM sampling through CUPTI. Its arguments are --cupti's value, where /proc is,
/// any word if it may run beside DCGM, and the UUIDs of its GPUs.
extern const WorkerEntry sampling_worker;

}  // namespace gpusol::nvidia
