#pragma once

#include "model/frame.hpp"

namespace gpusol {

/// The InfiniBand and RoCE ports. One that never had a link, or was turned off, is a spare and is left out.
std::vector<Port> read_ports(const std::string& sysfs);

}  // namespace gpusol
