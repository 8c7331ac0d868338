#pragma once

#include <array>

namespace gpusol::nvidia {

/// Where WSL2, GKE and the GPU Operator put the driver's libraries, out of the loader's sight.
inline constexpr std::array driver_folders{"/usr/lib/wsl/lib",
                                           "/usr/lib64/nvidia",
                                           "/usr/lib/nvidia",
                                           "/usr/local/nvidia/lib64",
                                           "/run/nvidia/driver/usr/lib64",
                                           "/run/nvidia/driver/usr/lib/x86_64-linux-gnu",
                                           "/run/nvidia/driver/usr/lib/aarch64-linux-gnu"};

}  // namespace gpusol::nvidia
