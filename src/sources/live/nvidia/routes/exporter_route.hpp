#pragma once

#include "os/process/worker_process.hpp"

namespace gpusol::nvidia {

/// The child process that reads a dcgm-exporter, whose URL is its one argument.
extern const WorkerEntry exporter_worker;

}  // namespace gpusol::nvidia
