#pragma once

#include "analysis/report/report.hpp"
#include "commands/common/frames.hpp"
#include "sources/progress/progress_parser.hpp"

// What `run`, `report` and `compare` do once they have all frames.
namespace gpusol {

/// Judges a run by the request's options, after its last frame.
Report report_for(const Request& request, RunSummary summary, Notices notices);

/// Reads the request's source to its end, with its job log.
CommandResult<Report> read_report(const Request& request, const Log& log);

/// Whether --report and --html can be written, and would replace nothing but an earlier one.
Result<> check_report_files(const Request& request);

Result<> write_report_files(const Request& request, const Report& report);

/// Fails with `CheckFailed` if a figure is under its --fail-under, or could not be measured.
CommandResult<> check_floors(const Request& request, const Report& report);

/// The parser for --progress-pattern, or for the known formats.
Result<ProgressParser> progress_parser_for(const Request& request);

}  // namespace gpusol
