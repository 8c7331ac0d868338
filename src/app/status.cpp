#include <map>

#include "analysis/lookout.hpp"
#include "app/commands.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {
namespace {

using Describe = std::function<std::string(const Frame&, Lookout&)>;

// Prints what is to be said about the last frame of each node.
Outcome<> print_last_frames(const Request& request, const Log& log, const Describe& describe) {
  std::map<std::string, Frame> last_of_node;
  Lookout lookout{request.thresholds};
  const auto remarks = for_each_frame(request, log, true, [&](const Frame& frame) {
    last_of_node[frame.node] = frame;
    lookout.add(frame);
    return Outcome<>{};
  });
  if (!remarks) return std::unexpected{remarks.error()};
  log.write(*remarks);

  std::string text;
  for (const auto& [node, frame] : last_of_node)
    text += (text.empty() || request.format == Format::Json ? "" : "\n") + describe(frame, lookout);
  return print_result(text);
}

}  // namespace

Outcome<> run_status(const Request& request, const Log& log) {
  return print_last_frames(request, log, [&](const Frame& frame, Lookout& lookout) {
    const Assessment assessment = lookout.assess(frame);
    if (JsonWriter json; request.format == Format::Json)
      return std::string{frame_json(json, frame, assessment)};
    const Trace& trace = lookout.trace(frame.node);
    const auto format = request.logs.zone.formatter();
    const std::string remarks = faults_text(assessment.faults, trace, frame.clock, format) +
                                findings_text(assessment.findings, trace, nullptr);
    return status_text(frame, assessment.ceilings, format) + (remarks.empty() ? "" : "\n" + remarks);
  });
}

Outcome<> run_health(const Request& request, const Log& log) {
  std::optional<Fitness> gravest;
  bool is_unchecked = false;
  const auto printed = print_last_frames(request, log, [&](const Frame& frame, const Lookout& lookout) {
    const Trace& trace = lookout.trace(frame.node);
    const NodeHealth health = trace.health().judge(frame, trace.limits());
    gravest = std::max(gravest.value_or(Fitness::Pass), fitness_of(health.faults));
    is_unchecked = is_unchecked || health.is_unchecked();
    if (JsonWriter json; request.format == Format::Json) return std::string{health_json(json, frame, health)};
    return (frame.node.empty() || request.is_of_this_machine() ? "" : wrapped("", frame.node)) +
           health_text(frame, health, trace, request.logs.zone.formatter());
  });
  if (!printed) return printed;
  if (!gravest) return fail(ExitCode::Failed, "there was no frame to check");
  if (gravest == Fitness::Fail) return fail(ExitCode::CheckFailed, "a health check has failed");
  if (gravest == Fitness::Warn && request.is_strict)
    return fail(ExitCode::CheckFailed, "a health check warns, and --strict is set");
  if (is_unchecked) return fail(ExitCode::Failed, "no check of a GPU could run. The reasons are above");
  return {};
}

}  // namespace gpusol
