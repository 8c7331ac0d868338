#pragma once

#include "commands/common/frames.hpp"

namespace gpusol {

/// Runs the agent until a stop is asked for: on this machine, or on the frames of files.
CommandResult<> run_serve(const Request& request, const Log& log);

}  // namespace gpusol
