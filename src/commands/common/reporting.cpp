#include "commands/common/reporting.hpp"

#include <fmt/ranges.h>

#include "analysis/report/coverage.hpp"
#include "commands/common/latest_run.hpp"
#include "commands/common/running_job_stacks.hpp"
#include "commands/common/whole_job_log.hpp"
#include "os/fs/output.hpp"
#include "views/html/saved_page.hpp"
#include "views/json/report.hpp"

namespace gpusol {
namespace {

Result<ProgressParser> progress_parser_for(const JobOptions& job, const TimeZone& zone) {
  auto parser = ProgressParser::open(job.pattern, zone);
  if (!parser) return failure("--progress-pattern: {}", parser.error());
  return parser;
}

// Empty if the job has a pace, or nobody looked for one.
std::string why_no_pace(const JobOptions& job, const Report& report) {
  const JobFigures figures = report.job.value_or(JobFigures{});
  if (!figures.pace_problem.empty()) return figures.pace_problem;
  if (figures.throughput.mean || figures.latency_s) return {};
  if (!job.relays_output && job.log.empty()) {
    return job.size.has_work()
               ? "The work of a step gives no throughput, since no steps were recorded. Record "
                 "with `gpusol run --progress`, or name the job's log with --job-log."
               : "";
  }
  if (!job.pattern.empty())
    return "No line gave a time or a rate by --progress-pattern. Check it against the job's output.";
  return "No steps in a known format were seen in this time. Describe the job's lines with "
         "--progress-pattern, "
         "or call gpusol.step() in Python.";
}

}  // namespace

Result<std::unique_ptr<JobFeed>> job_feed_for(const JobOptions& job, const TimeZone& zone, JobSize known) {
  auto parser = progress_parser_for(job, zone);
  if (!parser) return error_of(parser);
  if (job.size.gpus) known = {.ranks = job.size.gpus};
  known.samples_per_step = job.size.samples_per_step;
  known.tokens_per_step = job.size.tokens_per_step;
  return std::make_unique<JobFeed>(std::move(*parser), job.log, known);
}

Report report_for(const AnalysisOptions& analysis, const JobOptions& job, RunSummary summary,
                  Notices notices) {
  Report report = make_report(std::move(summary), std::move(notices),
                              {.price = analysis.prices(),
                               .model = analysis.model_shape(),
                               .sequence_length = job.sequence_length,
                               .size = job.size});
  auto& notes = report.notices.notes;
  if (const auto reason = why_no_pace(job, report);
      !reason.empty() && !std::ranges::contains(notes, "no-progress", &Note::id))
    notes.emplace_back("no-progress", reason);
  return report;
}

CommandResult<Report> read_report(const SourceOptions& source, const AnalysisOptions& analysis,
                                  const JobOptions& job, const Log& log) {
  RunSummary summary{analysis.thresholds};
  std::unique_ptr<JobFeed> feed;
  if (source.is_live() && !job.log.empty()) {
    auto opened = job_feed_for(job, source.logs.zone, {});
    if (!opened) return error_of(ExitCode::BadInput, opened);
    feed = std::move(*opened);
    feed->catch_up();
  }
  LatestRun latest_run;
  RunningJobStacks stacks{source};
  auto notices = for_each_frame(source, log, true, [&](Frame& frame) {
    if (feed) feed->fill(frame, false);
    if (latest_run.begins_with(frame)) summary = RunSummary{analysis.thresholds};
    summary.add(frame);
    stacks.add(frame, summary.series());
    return CommandResult<>{};
  });
  if (!notices) return error_of(notices);
  if (summary.empty()) return fail(ExitCode::Failed, "stopped before the first sample");
  if (const auto note = latest_run.note(source.logs.zone))
    notices->notes.insert(notices->notes.begin(), *note);

  const ProgressSeries* recorded = summary.series().lead_pace();
  if (!feed && !job.log.empty() && (recorded == nullptr || !recorded->has_figures())) {
    auto parser = progress_parser_for(job, source.logs.zone);
    if (!parser) return error_of(ExitCode::BadInput, parser);
    if (const auto added = add_whole_job_log(job.log, *parser, summary, *notices); !added)
      return fail(ExitCode::BadInput, "--job-log: {}", added.error());
  }
  Report report = report_for(analysis, job, std::move(summary), std::move(*notices));
  stacks.add_to(report);
  return report;
}

Result<> check_report_files(const JobOptions& job) {
  if (!job.report_file.empty()) {
    if (auto checked = check_replaceable(job.report_file, R"({"type":"report")"); !checked) return checked;
  }
  return job.html_file.empty() ? Result<>{} : check_replaceable(job.html_file, report_page_start);
}

Result<> write_report_files(const JobOptions& job, const TimeZone& zone, const Report& report) {
  Result<> json_written;
  Result<> page_written;
  if (JsonWriter json; !job.report_file.empty())
    json_written = replace_file(job.report_file, report_json(json, report));
  if (JsonWriter json; !job.html_file.empty()) {
    page_written = replace_file(job.html_file,
                                saved_page(report_page_start, report_json(json, report, true), zone.name()));
  }
  return json_written ? page_written : json_written;
}

CommandResult<> check_floors(const JobOptions& job, const Report& report) {
  std::vector<std::string> misses;
  if (auto unseen = missing_gpu_time(report); !unseen.empty() && !job.floors.empty())
    misses.push_back(std::move(unseen));
  for (const auto& [name, min] : job.floors) {
    std::optional<signal::Gpu> signal;
    if (name == "compute") signal = signal::Compute;
    if (name == "memory") signal = signal::Memory;
    if (name == "busy") signal = signal::Busy;
    Reading value = report.job ? report.job->throughput.mean : Reading{};
    if (signal) value = report.steady.mean(*signal);
    if (!value || (signal && !covers_steady_state(report, *signal))) {
      misses.push_back(fmt::format("{} could not be measured{}{}", name, value ? " for much of the run" : "",
                                   signal ? " (`gpusol doctor` says why)" : ""));
    } else if (*value < min) {
      misses.push_back(fmt::format("{} is {:.4g}, under {}", name, *value, min));
    }
  }
  if (misses.empty()) return {};
  return fail(ExitCode::CheckFailed, "--fail-under: {}", fmt::join(misses, "; "));
}

}  // namespace gpusol
