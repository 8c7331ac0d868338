#include "commands/common/reporting.hpp"

#include <fmt/ranges.h>

#include "os/fs/output.hpp"
#include "sources/live/job/job_feed.hpp"
#include "views/html/report_page.hpp"
#include "views/json/report.hpp"

namespace gpusol {
namespace {

// Lines with times count only where they overlap the frames. Others count, but are on no timeline.
Result<> add_whole_job_log(const Request& request, RunSummary& summary, Notices& notices) {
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
  auto read = progress_parser_for(request).and_then(
      [&](ProgressParser parser) { return read_job_log(request.job.log, parser, add); });
  if (!read || whole.stats.empty()) return read;
  if (placed.stats.empty()) {
    notices.notes.emplace_back("progress-not-aligned",
                               fmt::format("No step in {} has a time within these frames, so the job's pace "
                                           "is that of the whole log, and is on no timeline.",
                                           request.job.log));
  }
  series.add_pace(placed.stats.empty() ? std::move(whole) : std::move(placed));
  return {};
}

}  // namespace

Result<ProgressParser> progress_parser_for(const Request& request) {
  return ProgressParser::open(request.job.pattern, request.logs.zone)
      .transform_error([](const std::string& error) { return "--progress-pattern: " + error; });
}

Report report_for(const Request& request, RunSummary summary, Notices notices) {
  Report report = make_report(
      std::move(summary), std::move(notices),
      {.price = request.job.price,
       .model = request.model.transform([](const NamedModel& named) { return named.model.shape; }),
       .sequence_length = request.job.sequence_length});
  const bool wants_progress = request.job.relays_output || !request.job.log.empty();
  if (wants_progress && !(report.job && (report.job->throughput.mean || report.job->latency_s))) {
    report.notices.notes.emplace_back(
        "no-progress",
        request.job.pattern.empty()
            ? "No progress in a known format was seen. Describe the job's lines with --progress-pattern, or "
              "call gpusol.step() in Python."
            : "No line gave a time or a rate by --progress-pattern. Check it against the job's output.");
  }
  return report;
}

CommandResult<Report> read_report(const Request& request, const Log& log) {
  RunSummary summary{request.thresholds};
  std::optional<JobFeed> feed;
  if (request.files.empty() && !request.prometheus && !request.looks_back() && !request.job.log.empty()) {
    auto parser = with_exit_code(ExitCode::BadInput, progress_parser_for(request));
    if (!parser) return std::unexpected{parser.error()};
    feed.emplace(std::move(*parser), request.job.log).catch_up();
  }
  auto notices = for_each_frame(request, log, true, [&](Frame& frame) {
    if (feed) feed->fill(frame, false);
    summary.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return std::unexpected{notices.error()};
  if (summary.empty()) return fail(ExitCode::Failed, "stopped before the first sample");

  if (!request.job.log.empty() && summary.series().paces().empty()) {
    if (const auto added = add_whole_job_log(request, summary, *notices); !added)
      return fail(ExitCode::BadInput, "--job-log: {}", added.error());
  }
  return report_for(request, std::move(summary), std::move(*notices));
}

Result<> check_report_files(const Request& request) {
  const auto check = [](const std::string& path, std::string_view start) {
    return path.empty() ? Result<>{} : check_replaceable(path, start);
  };
  return check(request.job.report_file, R"({"type":"report")").and_then([&] {
    return check(request.job.html_file, report_page_start);
  });
}

Result<> write_report_files(const Request& request, const Report& report) {
  Result<> json_written;
  Result<> page_written;
  if (JsonWriter json; !request.job.report_file.empty())
    json_written = replace_file(request.job.report_file, report_json(json, report));
  if (!request.job.html_file.empty()) {
    page_written = replace_file(request.job.html_file, report_page(report, request.logs.zone.formatter()));
  }
  return json_written ? page_written : json_written;
}

CommandResult<> check_floors(const Request& request, const Report& report) {
  std::vector<std::string> misses;
  for (const auto& [name, min] : request.job.floors) {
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
