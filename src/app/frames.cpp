#include "app/frames.hpp"

#include "app/live_source.hpp"
#include "app/progress.hpp"
#include "app/selector.hpp"
#include "sources/logs/joined_logs.hpp"

namespace gpusol {
namespace {

using Use = std::function<Outcome<>(Frame&)>;

// `after_read` runs for every frame, kept or not. Returns whether any was kept.
Outcome<bool> pump(FrameSource& source, Selector& selector, const Use& use, const auto& after_read) {
  bool any_kept = false;
  for (Frame frame; !selector.has_enough();) {
    const auto found = source.next(frame);
    if (!found) return blame(ExitCode::BadInput, found);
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

Outcome<Remarks> read_live(const Request& request, const Log& log, const Use& use) {
  auto source = blame(ExitCode::BadInput, LiveSource::open(request.live));
  if (!source) return std::unexpected{source.error()};
  Selector selector{request.selection};
  const auto check = [&](const Frame& frame) {
    if (log.shows(LogLevel::Debug)) {
      log.write(LogLevel::Debug,
                fmt::format("frame of {:.3f} s: {} GPUs, {} processes, {} workloads", frame.interval.count(),
                            frame.gpus.size(), frame.processes.size(), frame.workloads.size()));
    }
    return selector.check_devices();
  };
  return pump(**source, selector, use, check).transform([](bool) { return Remarks{}; });
}

Outcome<Remarks> read_files(const Request& request, const Log& log, bool show_progress, const Use& use) {
  LogOptions options = request.logs;
  options.read_to_end = !request.selection.count && !request.selection.duration;
  auto logs = blame(ExitCode::BadInput, JoinedLogs::open(request.files, std::move(options)));
  if (!logs) return std::unexpected{logs.error()};
  Selector selector{request.selection};
  Progress progress{log};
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
  return blame(ExitCode::BadInput, checked).transform([&] { return (*logs)->remarks(); });
}

}  // namespace

Outcome<Frame> look_once(Request request, SolSource route, const Log& log) {
  request.live.interval = Seconds{0.25};
  request.live.nvidia.route = route;
  request.live.serving = {.discovers = false};
  request.selection.count = 1;
  Frame seen;
  const auto keep = [&seen](const Frame& frame) {
    seen = frame;
    return Outcome<>{};
  };
  return read_live(request, log, keep).transform([&](const Remarks&) { return std::move(seen); });
}

Outcome<Remarks> for_each_frame(const Request& request, const Log& log, bool show_progress, const Use& use) {
  return request.files.empty() ? read_live(request, log, use) : read_files(request, log, show_progress, use);
}

}  // namespace gpusol
