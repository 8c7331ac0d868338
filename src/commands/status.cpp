#include <map>

#include "analysis/live/live_analyzer.hpp"
#include "commands/commands.hpp"
#include "views/json/frame.hpp"
#include "views/json/health.hpp"
#include "views/text/findings.hpp"
#include "views/text/health.hpp"
#include "views/text/status.hpp"

namespace gpusol {
namespace {

using Describe = std::function<std::string(const Frame&, LiveAnalyzer&)>;

// Prints what is to be said about the last frame of each node.
CommandResult<> print_last_frames(const Request& request, const Log& log, const Describe& describe) {
  std::map<std::string, Frame> last_of_node;
  LiveAnalyzer analyzer{request.thresholds};
  const auto notices = for_each_frame(request, log, true, [&](const Frame& frame) {
    last_of_node[frame.node] = frame;
    analyzer.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return std::unexpected{notices.error()};
  log.write(*notices);

  std::string text;
  for (const auto& [node, frame] : last_of_node)
    text += (text.empty() || request.format == Format::Json ? "" : "\n") + describe(frame, analyzer);
  return print_result(text);
}

}  // namespace

CommandResult<> run_status(const Request& request, const Log& log) {
  return print_last_frames(request, log, [&](const Frame& frame, LiveAnalyzer& analyzer) {
    const Assessment assessment = analyzer.assess(frame);
    if (JsonWriter json; request.format == Format::Json)
      return std::string{frame_json(json, frame, assessment)};
    const RunSeries& series = analyzer.series(frame.node);
    const auto format = request.logs.zone.formatter();
    const std::string notices = faults_text(assessment.faults, series, frame.clock, format) +
                                findings_text(assessment.findings, series, nullptr);
    return status_text(frame, assessment.ceilings, format) + (notices.empty() ? "" : "\n" + notices);
  });
}

CommandResult<> run_health(const Request& request, const Log& log) {
  std::optional<HealthStatus> worst;
  bool is_unchecked = false;
  const auto printed = print_last_frames(request, log, [&](const Frame& frame, const LiveAnalyzer& analyzer) {
    const RunSeries& series = analyzer.series(frame.node);
    const NodeHealth health = series.health().judge(frame, series.limits());
    worst = std::max(worst.value_or(HealthStatus::Pass), health_status_of(health.faults));
    is_unchecked = is_unchecked || health.is_unchecked();
    if (JsonWriter json; request.format == Format::Json) return std::string{health_json(json, frame, health)};
    return (frame.node.empty() || request.is_of_this_machine() ? "" : wrapped("", frame.node)) +
           health_text(frame, health, series, request.logs.zone.formatter());
  });
  if (!printed) return printed;
  if (!worst) return fail(ExitCode::Failed, "there was no frame to check");
  if (worst == HealthStatus::Fail) return fail(ExitCode::CheckFailed, "a health check has failed");
  if (worst == HealthStatus::Warn && request.is_strict)
    return fail(ExitCode::CheckFailed, "a health check warns, and --strict is set");
  if (is_unchecked) return fail(ExitCode::Failed, "no check of a GPU could run. The reasons are above");
  return {};
}

}  // namespace gpusol
