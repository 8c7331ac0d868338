#pragma once

#include "app/frames.hpp"

namespace gpusol {

/// Prints one frame: of this machine now, or the last of a file.
Outcome<> run_status(const Request& request, const Log& log);

/// Prints or records every frame.
Outcome<> run_stream(const Request& request, const Log& log);

/// Prints statistics, sparklines and the waterfall of all frames.
Outcome<> run_report(const Request& request, const Log& log);

}  // namespace gpusol
