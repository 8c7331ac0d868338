#pragma once

#include <string>

namespace gpusol::nvidia {

/// What /proc says about the loaded NVIDIA module.
struct KernelModule {
  std::string version;  ///< Empty when none is loaded.
  /// It gives PIDs as the caller's namespace knows them. Others give the host's.
  bool translates_pids = false;
};

KernelModule kernel_module(const std::string& procfs);

}  // namespace gpusol::nvidia
