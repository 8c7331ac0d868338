#pragma once

#include "analysis/report/report.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/analysis_options.hpp"
#include "commands/options/job_options.hpp"
#include "sources/live/job/job_feed.hpp"

// What `run`, `report` and `compare` do once they have all frames.
namespace gpusol {

/// Judges a run after its last frame.
Report report_for(const AnalysisOptions& analysis, const JobOptions& job, RunSummary summary,
                  Notices notices);

/// Reads the source to its end, with its job log. For a running job, it samples the Python stacks too.
CommandResult<Report> read_report(const SourceOptions& source, const AnalysisOptions& analysis,
                                  const JobOptions& job, const Log& log);

/// Whether --report and --html can be written, and would replace nothing but an earlier one.
Result<> check_report_files(const JobOptions& job);

Result<> write_report_files(const JobOptions& job, const TimeZone& zone, const Report& report);

/// Fails with `CheckFailed` if a figure is under its --fail-under, or could not be measured.
CommandResult<> check_floors(const JobOptions& job, const Report& report);

/// What collects a running job's progress. The options go before what is `known` of its size.
Result<std::unique_ptr<JobFeed>> job_feed_for(const JobOptions& job, const TimeZone& zone, JobSize known);

}  // namespace gpusol
