#include "commands/common/whole_job_log.hpp"

#include <ranges>

#include "base/number_format.hpp"
#include "sources/live/job/job_log.hpp"

namespace gpusol {
namespace {

using PacesByBar = std::map<std::string, ProgressSeries>;

// A job can load and compile for this long after the last line that it dates.
constexpr std::chrono::minutes longest_silent_start{30};
// Two machines' clocks can differ by this much.
constexpr std::chrono::minutes log_clock_slack{1};
// A date further into a line is part of its message, such as a checkpoint's name.
constexpr std::size_t line_heading_size = 64;

struct WholeLog {
  PacesByBar within_frames, undated;
  Span step_dates, line_dates;
};

Result<WholeLog> read_whole_log(const std::string& path, ProgressParser& parser, std::optional<Span> frames) {
  WholeLog log;
  const StepSink add = [&](const StepReport& report, std::optional<Time> time) {
    ProgressSum sum;
    sum.add(report);
    const JobProgress progress = sum.take().value_or(JobProgress{});
    if (!time || !frames) {
      log.undated[report.bar].add(std::nullopt, progress);
      return;
    }
    log.step_dates.add({*time, *time});
    if (time >= frames->from && time <= frames->to) log.within_frames[report.bar].add(time, progress);
  };
  const auto read = read_job_log(path, [&](std::string_view line) {
    if (const auto date = parser.time_in(line.substr(0, line_heading_size), frames.value_or(Span{{}}).from))
      log.line_dates.add({*date, *date});
    parser.read(line, std::nullopt, add);
  });
  if (!read) return error_of(read);
  parser.finish(add);
  return log;
}

// The time in which the job must have taken its steps, as far as anything tells.
Span time_of_steps(const std::string& path, const WholeLog& log) {
  if (!log.step_dates.empty()) return log.step_dates;
  Span span{Time::min(), last_written_at(path).value_or(Time::max() - log_clock_slack) + log_clock_slack};
  if (log.line_dates.empty()) return span;
  Seconds length = longest_silent_start;
  for (const ProgressSeries& pace : log.undated | std::views::values) length += pace.step_time + pace.paused;
  return {log.line_dates.from, log.line_dates.to + to_duration(std::min(length, Seconds{1e9}))};
}

}  // namespace

Result<> add_whole_job_log(const std::string& path, ProgressParser& parser, RunSummary& summary,
                           Notices& notices) {
  RunSeries& series = summary.series();
  const Span frames = series.span();
  const bool is_dated = summary.clock() == Clock::Utc;
  auto log = read_whole_log(path, parser, is_dated ? std::optional{frames} : std::nullopt);
  if (!log) return error_of(log);
  if (log->undated.empty() && log->step_dates.empty()) return {};

  const Span steps = time_of_steps(path, *log);
  if (is_dated && log->within_frames.empty() && (!log->step_dates.empty() || steps.within(frames).empty())) {
    const Seconds apart = std::max(steps.from, frames.from) - std::min(steps.to, frames.to);
    const std::string where = apart > Seconds::zero()
                                  ? fmt::format("is from at least {} {}", duration(apart),
                                                steps.from > frames.to ? "later" : "earlier")
                                  : "has no step within their time";
    notices.notes.emplace_back(
        "no-progress",
        fmt::format("There is no pace for these readings, since {} {}. Check that it is the log of "
                    "this run, and that --timezone is the zone of its dates.",
                    path, where));
    return {};
  }
  if (log->within_frames.empty()) {
    notices.notes.emplace_back(
        "progress-not-aligned",
        fmt::format("The steps in {} cannot be placed in time, so the job's pace is that of "
                    "the whole log, and is on no timeline.",
                    path));
  }
  for (ProgressSeries& pace :
       (log->within_frames.empty() ? log->undated : log->within_frames) | std::views::values) {
    parser.job_size().add_to(pace.latest);
    series.add_pace(std::move(pace));
  }
  return {};
}

}  // namespace gpusol
