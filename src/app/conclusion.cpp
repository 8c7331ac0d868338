#include "app/conclusion.hpp"

#include <fmt/ranges.h>

#include "analysis/caveats.hpp"
#include "platform/output.hpp"
#include "sources/job/job_feed.hpp"
#include "views/html/report_page.hpp"
#include "views/json/documents.hpp"

namespace gpusol {
namespace {

// Lines with times count only where they overlap the frames. Others count, but are on no timeline.
Result<> add_whole_job_log(const Request& request, Conclusion& conclusion) {
  Trace& trace = conclusion.summary.trace();
  const Span frames = trace.span();
  const bool dated = conclusion.summary.clock() == Clock::Utc;
  PaceTrace placed;
  PaceTrace whole;
  const auto add = [&](const StepReport& report, std::optional<Time> time) {
    ProgressSum sum;
    sum.add(report);
    const JobProgress progress = sum.take().value_or(JobProgress{});
    whole.add(std::nullopt, progress);
    if (dated && time >= frames.from && time <= frames.to) placed.add(time, progress);
  };
  auto read = progress_parser_for(request).and_then(
      [&](ProgressParser parser) { return read_job_log(request.job.log, parser, add); });
  if (!read || whole.tally.empty()) return read;
  if (placed.tally.empty()) {
    conclusion.remarks.notes.emplace_back(
        "progress-not-aligned", fmt::format("No step in {} has a time within these frames, so the job's pace "
                                            "is that of the whole log, and is on no timeline.",
                                            request.job.log));
  }
  trace.add_pace(placed.tally.empty() ? std::move(whole) : std::move(placed));
  return {};
}

}  // namespace

Result<ProgressParser> progress_parser_for(const Request& request) {
  return ProgressParser::open(request.job.pattern, request.logs.zone)
      .transform_error([](const std::string& error) { return "--progress-pattern: " + error; });
}

void Conclusion::draw(const Request& request) {
  add_caveats(summary, remarks);
  appraisal = appraise(summary, request.job.price);
  if (request.model && (appraisal.ceilings.empty() || request.job.sequence_length)) {
    if (const auto problem =
            add_mfu(appraisal, summary.trace(), request.model->model.shape, request.job.sequence_length);
        !problem.empty())
      remarks.notes.emplace_back("no-mfu", fmt::format("There is no MFU, since {}.", problem));
  }
  const bool wants_progress = request.job.relays_output || !request.job.log.empty();
  if (wants_progress && !(appraisal.job && (appraisal.job->throughput.mean || appraisal.job->latency_s))) {
    remarks.notes.emplace_back(
        "no-progress",
        request.job.pattern.empty()
            ? "No progress in a known format was seen. Describe the job's lines with --progress-pattern, or "
              "call gpusol.step() in Python."
            : "No line gave a time or a rate by --progress-pattern. Check it against the job's output.");
  }
}

Outcome<std::unique_ptr<Conclusion>> read_and_conclude(const Request& request, const Log& log) {
  auto conclusion = std::make_unique<Conclusion>(Summary{request.thresholds});
  std::optional<JobFeed> feed;
  if (request.files.empty() && !request.prometheus && !request.looks_back() && !request.job.log.empty()) {
    auto parser = blame(ExitCode::BadInput, progress_parser_for(request));
    if (!parser) return std::unexpected{parser.error()};
    feed.emplace(std::move(*parser), request.job.log).catch_up();
  }
  auto remarks = for_each_frame(request, log, true, [&](Frame& frame) {
    if (feed) feed->fill(frame, false);
    conclusion->summary.add(frame);
    return Outcome<>{};
  });
  if (!remarks) return std::unexpected{remarks.error()};
  if (conclusion->summary.empty()) return fail(ExitCode::Failed, "stopped before the first sample");
  conclusion->remarks = std::move(*remarks);
  if (!request.job.log.empty() && conclusion->summary.trace().paces().empty()) {
    if (const auto added = add_whole_job_log(request, *conclusion); !added)
      return fail(ExitCode::BadInput, "--job-log: {}", added.error());
  }
  conclusion->draw(request);
  return conclusion;
}

Result<> check_report_files(const Request& request) {
  const auto check = [](const std::string& path, std::string_view start) {
    return path.empty() ? Result<>{} : check_replaceable(path, start);
  };
  return check(request.job.report_file, R"({"type":"report")").and_then([&] {
    return check(request.job.html_file, report_page_start);
  });
}

Result<> write_report_files(const Request& request, const Conclusion& conclusion) {
  const auto& [summary, remarks, appraisal] = conclusion;
  Result<> json_written;
  Result<> page_written;
  if (JsonWriter json; !request.job.report_file.empty())
    json_written = replace_file(request.job.report_file, report_json(json, summary, appraisal, remarks));
  if (!request.job.html_file.empty()) {
    page_written = replace_file(request.job.html_file,
                                report_page(summary, appraisal, remarks, request.logs.zone.formatter()));
  }
  return json_written ? page_written : json_written;
}

Outcome<> check_floors(const Request& request, const Appraisal& appraisal) {
  std::vector<std::string> misses;
  for (const auto& [name, least] : request.job.floors) {
    Reading value = appraisal.job ? appraisal.job->throughput.mean : Reading{};
    if (name == "compute") value = appraisal.steady.mean(signal::Compute);
    if (name == "memory") value = appraisal.steady.mean(signal::Memory);
    if (name == "busy") value = appraisal.steady.mean(signal::Busy);
    if (!value) {
      misses.push_back(fmt::format("{} could not be measured{}", name,
                                   name == "throughput" ? "" : " (`gpusol doctor` says why)"));
    } else if (*value < least) {
      misses.push_back(fmt::format("{} is {:.4g}, under {}", name, *value, least));
    }
  }
  if (misses.empty()) return {};
  return fail(ExitCode::CheckFailed, "--fail-under: {}", fmt::join(misses, "; "));
}

}  // namespace gpusol
