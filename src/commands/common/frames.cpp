#include "commands/common/frames.hpp"

#include "commands/common/progress_bar.hpp"
#include "sources/live/live_source.hpp"
#include "sources/logs/joined_logs.hpp"
#include "sources/prometheus/prometheus_source.hpp"
#include "sources/selector.hpp"

namespace gpusol {
namespace {

// `after_read` runs for every frame, kept or not. Returns whether any was kept.
CommandResult<bool> forward_frames(FrameSource& source, Selector& selector, const FrameHandler& use,
                                   const std::function<Result<>(const Frame&)>& after_read) {
  bool any_kept = false;
  for (Frame frame; !selector.has_enough();) {
    const auto found = source.next(frame);
    if (!found) return error_of(ExitCode::BadInput, found);
    if (!*found) break;
    const bool kept = selector.keep(frame);
    if (const Result<> checked = after_read(frame); !checked) return error_of(ExitCode::BadInput, checked);
    if (!kept) continue;
    if (const auto used = use(frame); !used) return error_of(used);
    any_kept = true;
  }
  return any_kept;
}

CommandResult<Notices> read_live(const SourceOptions& source, const Log& log, const FrameHandler& use) {
  Selector selector{source.selection};
  const auto is_done = read_agents(source, log, selector, use);
  if (!is_done) return error_of(is_done);
  if (*is_done) return Notices{};
  const auto machine = LiveSource::open(source.live);
  if (!machine) return error_of(ExitCode::BadInput, machine);
  const auto check = [&](const Frame& frame) {
    if (log.shows(LogLevel::Debug)) {
      log.write(LogLevel::Debug,
                fmt::format("frame of {:.3f} s: {} GPUs, {} processes, {} workloads", frame.interval.count(),
                            frame.gpus.size(), frame.processes.size(), frame.workloads.size()));
    }
    return selector.check_devices();
  };
  if (const auto read = forward_frames(**machine, selector, use, check); !read) return error_of(read);
  return Notices{};
}

CommandResult<Notices> read_prometheus(const SourceOptions& source, const PrometheusOptions& options,
                                       const Log& log, bool show_progress, const FrameHandler& use) {
  const auto log_query = [&log](const std::string& query, const prometheus::Steps& steps) {
    log.write(LogLevel::Debug,
              fmt::format("query from {} for {} steps: {}", to_rfc3339(steps.first), steps.count, query));
  };
  const auto fleet = PrometheusSource::open(options, log_query);
  if (!fleet) return error_of(ExitCode::Failed, fleet);
  Selector selector{{.devices = source.selection.devices}};
  ProgressBar progress{log};
  const auto read = forward_frames(**fleet, selector, use, [&](const Frame&) {
    if (show_progress) progress.update((*fleet)->done_share());
    return Result<>{};
  });
  if (!read) return std::unexpected{Failure{ExitCode::Failed, read.error().message}};
  if (const auto checked = selector.check_devices(); !checked) return error_of(ExitCode::BadInput, checked);
  return (*fleet)->notices();
}

CommandResult<Notices> read_files(const SourceOptions& source, const Log& log, bool show_progress,
                                  const FrameHandler& use) {
  LogOptions options = source.logs;
  const auto time_in = [](const std::optional<TimeBound>& bound) {
    return bound ? std::get_if<Time>(&*bound) : nullptr;
  };
  if (const Time* end = time_in(source.selection.to)) options.to = *end;
  // A span counts from the first frame, which must then be read.
  if (const Time* start = time_in(source.selection.from);
      start != nullptr && (!source.selection.to || time_in(source.selection.to) != nullptr))
    options.from = *start;
  options.read_to_end = !source.selection.count && !source.selection.duration;
  const auto logs = JoinedLogs::open(source.files, std::move(options));
  if (!logs) return error_of(ExitCode::BadInput, logs);
  Selector selector{source.selection};
  ProgressBar progress{log};
  const bool needs_dates =
      time_in(source.selection.from) != nullptr || time_in(source.selection.to) != nullptr;
  const auto any_kept = forward_frames(**logs, selector, use, [&](const Frame& frame) -> Result<> {
    if (show_progress) progress.update((*logs)->progress());
    if (!needs_dates || frame.clock == Clock::Utc) return {};
    return failure(
        "--from and --to cannot be dates here, since the log has none. Give a span from its start, such as "
        "90s");
  });
  if (!any_kept) return error_of(any_kept);

  if (const auto checked = selector.check_devices(); !checked) return error_of(ExitCode::BadInput, checked);
  if (!*any_kept)
    return fail(ExitCode::BadInput,
                "no sample lies between --from and --to. Widen them, or check --timezone");
  return (*logs)->notices();
}

}  // namespace

CommandResult<bool> read_agents(const SourceOptions& source, const Log& log, Selector& selector,
                                const FrameHandler& use) {
  const AgentOptions& options = source.live.agent;
  if (options.use != AgentOptions::Use::Frames) return false;
  const bool is_needed = !options.remotes.empty() || source.reads_agent_history();
  const auto agents = AgentSource::open(options);
  if (!agents && is_needed) return error_of(ExitCode::Failed, agents);
  if (!agents) log.write(LogLevel::Warning, agents.error() + ". This machine is read directly");
  if (!agents || !*agents) {
    if (!is_needed) return false;
    return fail(ExitCode::BadInput,
                "looking back needs a file, or the history of an agent, and none runs here. Name a log or a "
                "file such as {}, or give --prometheus URL",
                own_history_file());
  }
  if (options.remotes.empty() && !source.live.serving.named.empty() && !is_needed)
    log.write(LogLevel::Warning,
              "the setting `server` has no effect while this machine's agent is read. Add --local");
  // The frames before the last are for its findings, so a count of them is no end.
  Selector whole{{.devices = source.selection.devices}};
  Selector& applied = options.follows || source.reads_agent_history() ? selector : whole;
  const auto any_kept =
      forward_frames(**agents, applied, use, [&](const Frame&) { return applied.check_devices(); });
  if (!any_kept) return any_kept;
  if (!*any_kept && !options.follows && !stop_requested())
    return fail(ExitCode::BadInput, "the agent has nothing for that time. Widen --from and --to");
  return is_needed || !options.follows || selector.has_enough() || stop_requested();
}

CommandResult<Frame> sample_once(SourceOptions source, SolSource route, const Log& log) {
  source.live.interval = Seconds{0.25};
  if (!source.live.nvidia.asks_for_sampling()) source.live.nvidia.sampling = nvidia::Sampling::Trial;
  source.live.nvidia.route = route;
  source.live.serving = {.discovers = false};
  source.selection.count = 1;
  Frame seen;
  const auto keep = [&seen](const Frame& frame) {
    seen = frame;
    return CommandResult<>{};
  };
  if (const auto read = read_live(source, log, keep); !read) return error_of(read);
  return seen;
}

CommandResult<Notices> for_each_frame(const SourceOptions& source, const Log& log, bool show_progress,
                                      const FrameHandler& use) {
  if (source.prometheus) return read_prometheus(source, *source.prometheus, log, show_progress, use);
  return source.files.empty() ? read_live(source, log, use) : read_files(source, log, show_progress, use);
}

}  // namespace gpusol
