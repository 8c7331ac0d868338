#pragma once

#include "sources/live/nvidia/cupti/roles.hpp"
#include "sources/live/nvidia/cupti/scheduler.hpp"

namespace gpusol::nvidia {

/// Counters that the hardware can hold all at once, so that none is ever blind.
struct Plan {
  std::vector<const Role*> roles;
  std::vector<std::string> metrics;  ///< CUPTI's full name for each role.
  std::size_t passes = 0;            ///< As CUPTI counts them: 1, unless no role fits.
};

/// Fills as many roles as one pass allows, by asking CUPTI's scheduler. It knows nothing of any one
/// chip, so new chips and CUPTI versions work too.
CuptiResult<Plan> plan_one_pass(const Cupti& cupti, const Chip& chip);

}  // namespace gpusol::nvidia
