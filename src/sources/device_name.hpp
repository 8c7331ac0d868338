#pragma once

#include <string_view>

#include "model/frame.hpp"

namespace gpusol {

/// Whether an entry of --devices means this GPU: its index, its UUID or the start of it, or its PCI address.
bool names_gpu(std::string_view name, const Gpu& gpu);

/// The same, or whether it is the id of a workload that has the GPU in this frame, such as "slurm/4411".
bool names_gpu(std::string_view name, const Gpu& gpu, const Frame& frame);

}  // namespace gpusol
