#include "commands/common/reporting.hpp"

#include <fmt/ranges.h>

#include "os/fs/output.hpp"
#include "sources/live/job/job_feed.hpp"
#include "views/html/report_page.hpp"
#include "views/json/report.hpp"

namespace gpusol {
namespace {

// Lines with times count only where they overlap the frames. Others count, but are on no timeline.
Result<> add_whole_job_log(const JobOptions& job, const TimeZone& zone, RunSummary& summary,
                           Notices& notices) {
  RunSeries& series = summary.series();
  const Span frames = series.span();
  const bool dated = summary.clock() == Clock::Utc;
  ProgressSeries placed;
  ProgressSeries whole;
  const auto add = [&](const StepReport& report, std::optional<Time> time) {
    ProgressSum sum;
    sum.add(report);
    const JobProgress progress = sum.take().value_or(JobProgress{});
    whole.add(std::nullopt, progress);
    if (dated && time >= frames.from && time <= frames.to) placed.add(time, progress);
  };
  auto parser = progress_parser_for(job, zone);
  if (!parser) return error_of(parser);
  auto read = read_job_log(job.log, *parser, add);
  if (!read || whole.stats.empty()) return read;
  if (placed.stats.empty()) {
    notices.notes.emplace_back("progress-not-aligned",
                               fmt::format("No step in {} has a time within these frames, so the job's pace "
                                           "is that of the whole log, and is on no timeline.",
                                           job.log));
  }
  series.add_pace(placed.stats.empty() ? std::move(whole) : std::move(placed));
  return {};
}

}  // namespace

Result<ProgressParser> progress_parser_for(const JobOptions& job, const TimeZone& zone) {
  auto parser = ProgressParser::open(job.pattern, zone);
  if (!parser) return failure("--progress-pattern: {}", parser.error());
  return parser;
}

Report report_for(const AnalysisOptions& analysis, const JobOptions& job, RunSummary summary,
                  Notices notices) {
  Report report = make_report(
      std::move(summary), std::move(notices),
      {.price = analysis.prices(), .model = analysis.model_shape(), .sequence_length = job.sequence_length});
  const bool wants_progress = job.relays_output || !job.log.empty();
  if (wants_progress && !(report.job && (report.job->throughput.mean || report.job->latency_s))) {
    report.notices.notes.emplace_back(
        "no-progress",
        job.pattern.empty()
            ? "No progress in a known format was seen. Describe the job's lines with --progress-pattern, or "
              "call gpusol.step() in Python."
            : "No line gave a time or a rate by --progress-pattern. Check it against the job's output.");
  }
  return report;
}

CommandResult<Report> read_report(const SourceOptions& source, const AnalysisOptions& analysis,
                                  const JobOptions& job, const Log& log) {
  RunSummary summary{analysis.thresholds};
  std::optional<JobFeed> feed;
  if (source.is_live() && !job.log.empty()) {
    auto parser = progress_parser_for(job, source.logs.zone);
    if (!parser) return error_of(ExitCode::BadInput, parser);
    feed.emplace(std::move(*parser), job.log).catch_up();
  }
  auto notices = for_each_frame(source, log, true, [&](Frame& frame) {
    if (feed) feed->fill(frame, false);
    summary.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return error_of(notices);
  if (summary.empty()) return fail(ExitCode::Failed, "stopped before the first sample");

  if (!job.log.empty() && summary.series().paces().empty()) {
    if (const auto added = add_whole_job_log(job, source.logs.zone, summary, *notices); !added)
      return fail(ExitCode::BadInput, "--job-log: {}", added.error());
  }
  return report_for(analysis, job, std::move(summary), std::move(*notices));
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
  if (!job.html_file.empty()) {
    page_written = replace_file(job.html_file, report_page(report, zone.formatter()));
  }
  return json_written ? page_written : json_written;
}

CommandResult<> check_floors(const JobOptions& job, const Report& report) {
  std::vector<std::string> misses;
  for (const auto& [name, min] : job.floors) {
    Reading value = report.job ? report.job->throughput.mean : Reading{};
    if (name == "compute") value = report.steady.mean(signal::Compute);
    if (name == "memory") value = report.steady.mean(signal::Memory);
    if (name == "busy") value = report.steady.mean(signal::Busy);
    if (!value) {
      misses.push_back(fmt::format("{} could not be measured{}", name,
                                   name == "throughput" ? "" : " (`gpusol doctor` says why)"));
    } else if (*value < min) {
      misses.push_back(fmt::format("{} is {:.4g}, under {}", name, *value, min));
    }
  }
  if (misses.empty()) return {};
  return fail(ExitCode::CheckFailed, "--fail-under: {}", fmt::join(misses, "; "));
}

}  // namespace gpusol
