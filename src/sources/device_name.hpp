#pragma once

#include <string_view>

#include "model/frame.hpp"

namespace gpusol {

/// Whether an entry of --devices means this GPU: its index, its UUID or the start of it, or its PCI address.
bool names_gpu(std::string_view name, const Gpu& gpu);

}  // namespace gpusol
