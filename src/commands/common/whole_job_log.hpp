#pragma once

#include "analysis/report/run_summary.hpp"
#include "model/notices.hpp"
#include "sources/progress/progress_parser.hpp"

namespace gpusol {

/// Adds the progress in a finished log to frames that were recorded beside it. Lines with dates count only
/// within the frames' time. A log from another time adds nothing, and a note says so.
Result<> add_whole_job_log(const std::string& path, ProgressParser& parser, RunSummary& summary,
                           Notices& notices);

}  // namespace gpusol
