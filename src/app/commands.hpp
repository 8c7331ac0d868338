#pragma once

#include "app/frames.hpp"

namespace gpusol {

/// Prints one frame: of this machine now, or the last of a file.
Outcome<> run_status(const Request& request, const Log& log);

/// Prints or records every frame.
Outcome<> run_stream(const Request& request, const Log& log);

/// Prints statistics, sparklines and the waterfall of all frames.
Outcome<> run_report(const Request& request, const Log& log);

/// Prints why figures are missing here and what to do, or else the counter plan for `request.chip`.
Outcome<> run_doctor(const Request& request, const Log& log);

/// Runs the known loads, and prints each route's readings beside the arithmetic.
Outcome<> run_verify(const Request& request, const Log& log);

}  // namespace gpusol
