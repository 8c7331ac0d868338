#include "commands/common/frames.hpp"

#include "commands/common/progress_bar.hpp"
#include "commands/common/selector.hpp"
#include "sources/live/live_source.hpp"
#include "sources/logs/joined_logs.hpp"
#include "sources/prometheus/prometheus_source.hpp"

namespace gpusol {
namespace {

using Use = std::function<CommandResult<>(Frame&)>;

// `after_read` runs for every frame, kept or not. Returns whether any was kept.
CommandResult<bool> pump(FrameSource& source, Selector& selector, const Use& use, const auto& after_read) {
  bool any_kept = false;
  for (Frame frame; !selector.has_enough();) {
    const auto found = source.next(frame);
    if (!found) return with_exit_code(ExitCode::BadInput, found);
    if (!*found) break;
    const bool kept = selector.keep(frame);
    if (const Result<> checked = after_read(frame); !checked)
      return std::unexpected{Failure{ExitCode::BadInput, checked.error()}};
    if (!kept) continue;
    if (const auto used = use(frame); !used) return std::unexpected{used.error()};
    any_kept = true;
  }
  return any_kept;
}

CommandResult<Notices> read_live(const Request& request, const Log& log, const Use& use) {
  Selector selector{request.selection};
  const auto is_done = read_agents(request, log, selector, use);
  if (!is_done || *is_done) return is_done.transform([](bool) { return Notices{}; });
  auto source = with_exit_code(ExitCode::BadInput, LiveSource::open(request.live));
  if (!source) return std::unexpected{source.error()};
  const auto check = [&](const Frame& frame) {
    if (log.shows(LogLevel::Debug)) {
      log.write(LogLevel::Debug,
                fmt::format("frame of {:.3f} s: {} GPUs, {} processes, {} workloads", frame.interval.count(),
                            frame.gpus.size(), frame.processes.size(), frame.workloads.size()));
    }
    return selector.check_devices();
  };
  return pump(**source, selector, use, check).transform([](bool) { return Notices{}; });
}

CommandResult<Notices> read_prometheus(const Request& request, const PrometheusOptions& options,
                                       const Log& log, bool show_progress, const Use& use) {
  const auto series = [&log](const std::string& query, const prometheus::Steps& steps) {
    log.write(LogLevel::Debug,
              fmt::format("query from {} for {} steps: {}", to_rfc3339(steps.first), steps.count, query));
  };
  const auto source = with_exit_code(ExitCode::Failed, PrometheusSource::open(options, series));
  if (!source) return std::unexpected{source.error()};
  Selector selector{{.devices = request.selection.devices}};
  ProgressBar progress{log};
  const auto pumped = pump(**source, selector, use, [&](const Frame&) {
    if (show_progress) progress.update((*source)->done_share());
    return Result<>{};
  });
  if (!pumped) return std::unexpected{Failure{ExitCode::Failed, pumped.error().message}};
  return with_exit_code(ExitCode::BadInput, selector.check_devices()).transform([&] {
    return (*source)->notices();
  });
}

CommandResult<Notices> read_files(const Request& request, const Log& log, bool show_progress,
                                  const Use& use) {
  LogOptions options = request.logs;
  const auto time_in = [](const std::optional<TimeBound>& bound) {
    return bound ? std::get_if<Time>(&*bound) : nullptr;
  };
  if (const Time* end = time_in(request.selection.to)) options.to = *end;
  // A span counts from the first frame, which must then be read.
  if (const Time* start = time_in(request.selection.from);
      start != nullptr && (!request.selection.to || time_in(request.selection.to) != nullptr))
    options.from = *start;
  options.read_to_end = !request.selection.count && !request.selection.duration;
  auto logs = with_exit_code(ExitCode::BadInput, JoinedLogs::open(request.files, std::move(options)));
  if (!logs) return std::unexpected{logs.error()};
  Selector selector{request.selection};
  ProgressBar progress{log};
  const auto& [devices, from, to, duration, count] = request.selection;
  const bool needs_dates =
      (from && std::holds_alternative<Time>(*from)) || (to && std::holds_alternative<Time>(*to));
  const auto any_kept = pump(**logs, selector, use, [&](const Frame& frame) -> Result<> {
    if (show_progress) progress.update((*logs)->progress());
    if (!needs_dates || frame.clock == Clock::Utc) return {};
    return failure(
        "--from and --to cannot be dates here, since the log has none. Give a span from its start, such as "
        "90s");
  });
  if (!any_kept) return std::unexpected{any_kept.error()};

  auto checked = selector.check_devices();
  if (checked && !*any_kept)
    checked = failure("no sample lies between --from and --to. Widen them, or check --timezone");
  return with_exit_code(ExitCode::BadInput, checked).transform([&] { return (*logs)->notices(); });
}

}  // namespace

CommandResult<bool> read_agents(const Request& request, const Log& log, Selector& selector, const Use& use) {
  const AgentOptions& options = request.live.agent;
  if (options.use != AgentOptions::Use::Frames) return false;
  const bool is_needed = !options.remotes.empty() || request.looks_back();
  const auto agents = AgentSource::open(options);
  if (!agents && is_needed) return fail(ExitCode::Failed, "{}", agents.error());
  if (!agents) log.write(LogLevel::Warning, agents.error() + ". This machine is read directly");
  if (!agents || !*agents) {
    if (!is_needed) return false;
    return fail(ExitCode::BadInput,
                "looking back needs a file, or the history of an agent, and none runs here. Name a log or a "
                "file such as {}, or give --prometheus URL",
                own_history_file());
  }
  // The frames before the last are for its findings, so a count of them is no end.
  Selector whole{{.devices = request.selection.devices}};
  Selector& chooser = options.follows || request.looks_back() ? selector : whole;
  const auto any_kept = pump(**agents, chooser, use, [&](const Frame&) { return chooser.check_devices(); });
  if (any_kept && !*any_kept && !options.follows && !stop_requested())
    return fail(ExitCode::BadInput, "the agent has nothing for that time. Widen --from and --to");
  return any_kept.transform(
      [&](bool) { return is_needed || !options.follows || selector.has_enough() || stop_requested(); });
}

CommandResult<Frame> look_once(Request request, SolSource route, const Log& log) {
  request.live.interval = Seconds{0.25};
  request.live.nvidia.route = route;
  request.live.serving = {.discovers = false};
  request.selection.count = 1;
  Frame seen;
  const auto keep = [&seen](const Frame& frame) {
    seen = frame;
    return CommandResult<>{};
  };
  return read_live(request, log, keep).transform([&](const Notices&) { return std::move(seen); });
}

CommandResult<Notices> for_each_frame(const Request& request, const Log& log, bool show_progress,
                                      const Use& use) {
  if (request.prometheus) return read_prometheus(request, *request.prometheus, log, show_progress, use);
  return request.files.empty() ? read_live(request, log, use) : read_files(request, log, show_progress, use);
}

}  // namespace gpusol
