#pragma once

#include "analysis/appraisal.hpp"
#include "app/frames.hpp"
#include "sources/job/progress_parser.hpp"

// What `run`, `report` and `compare` do once they have all frames.
namespace gpusol {

/// A summary with all that is said about it.
struct Conclusion {
  Summary summary;
  Remarks remarks;
  Appraisal appraisal;

  /// Call it after the last frame.
  void draw(const Request& request);
};

/// Reads the request's source to its end, with its job log.
Outcome<std::unique_ptr<Conclusion>> read_and_conclude(const Request& request, const Log& log);

/// Whether --report and --html can be written, and would replace nothing but an earlier one.
Result<> check_report_files(const Request& request);

Result<> write_report_files(const Request& request, const Conclusion& conclusion);

/// Fails with `CheckFailed` if a figure is under its --fail-under, or could not be measured.
Outcome<> check_floors(const Request& request, const Appraisal& appraisal);

/// The parser for --progress-pattern, or for the known formats.
Result<ProgressParser> progress_parser_for(const Request& request);

}  // namespace gpusol
