#pragma once

#include "os/process/worker_process.hpp"

namespace gpusol::nvidia {

/// The child process that does PM sampling through CUPTI. Its arguments are --cupti's value and
/// where /proc is.
extern const WorkerEntry sampling_worker;

}  // namespace gpusol::nvidia
