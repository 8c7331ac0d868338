#pragma once

#include "sources/live/driver/driver_client.hpp"
#include "sources/live/host/kernel_files.hpp"

namespace gpusol::amd {

/// Reading one of the driver's files waits for the GPU's firmware, so it too is done by a worker.
extern const WorkerEntry amdgpu_worker;

/// Nothing on a machine without a GPU of the amdgpu driver.
std::optional<DriverClient> open_source(const Roots& roots);

}  // namespace gpusol::amd
