#pragma once

#include "commands/common/frames.hpp"

namespace gpusol {

/// Takes over the terminal, and shows this machine or replays files.
CommandResult<> run_top(const Request& request, const Log& log);

/// Prints one frame: of this machine now, or the last of a file.
CommandResult<> run_status(const Request& request, const Log& log);

/// Prints whether the hardware is fit, as of that same frame.
CommandResult<> run_health(const Request& request, const Log& log);

/// Prints or records every frame.
CommandResult<> run_stream(const Request& request, const Log& log);

/// Prints the findings, statistics, sparklines and the waterfall of all frames.
CommandResult<> run_report(const Request& request, const Log& log);

/// Runs a command and watches it. Unless that succeeds, this ends the program as the command ended.
CommandResult<> run_job(const Request& request, const Log& log);

/// For the errno of a command that could not be started.
std::unexpected<Failure> cannot_run(const std::string& program, int error);

/// Tells the `run` above this process that a phase begins.
CommandResult<> run_mark(const Request& request, const Log& log);

/// Asks the local agent to leave the counters alone for a while, or for as long as a command runs.
CommandResult<> run_pause(const Request& request, const Log& log);

/// Prints how much hardware each workload needs, or what came of a step.
CommandResult<> run_plan(const Request& request, const Log& log);

/// Prints what changed between two files.
CommandResult<> run_compare(const Request& request, const Log& log);

/// Prints what a model could reach on some GPUs, or the MFU of its training.
CommandResult<> run_ceiling(const Request& request, const Log& log);

/// Prints the inference servers of this machine, and why any other GPU process is none.
CommandResult<> run_endpoints(const Request& request, const Log& log);

/// Prints why figures are missing here and what to do, or else the counter plan for `request.chip`.
CommandResult<> run_doctor(const Request& request, const Log& log);

/// Runs the known loads, and prints each route's readings beside the arithmetic.
CommandResult<> run_verify(const Request& request, const Log& log);

}  // namespace gpusol
