#pragma once

#include "sources/live/driver/driver_client.hpp"
#include "sources/live/host/kernel_files.hpp"

namespace gpusol::jetson {

/// Some of the board's files wait for its firmware, so they too are read by a worker.
extern const WorkerEntry nvgpu_worker;

/// Nothing on a machine without a GPU of the nvgpu driver.
std::optional<DriverClient> open_source(const Roots& roots);

}  // namespace gpusol::jetson
