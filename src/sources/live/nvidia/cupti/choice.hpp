#pragma once

#include "sources/live/nvidia/cupti/cupti.hpp"

namespace gpusol::nvidia {

struct ChosenCupti {
  Cupti cupti;
  int cuda_version;  ///< Of the toolkit that it came with, as in 13000.
};

/// Loads the newest copy of CUPTI that the driver can run: an older one works on a newer driver, and
/// not the reverse. `given` is --cupti's value, and `driver_version` is 0 without a driver.
/// It forks to look at each copy, so call it before any thread or CUDA has started.
Result<ChosenCupti> choose_cupti(const std::string& given, int driver_version);

}  // namespace gpusol::nvidia
