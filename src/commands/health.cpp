#include "views/json/health.hpp"
#include "commands/command_list.hpp"
#include "commands/common/last_frames.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "views/text/findings.hpp"
#include "views/text/health.hpp"

namespace gpusol {
namespace {

constexpr auto health_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    explain_option,
    {"strict", "", "Exit with 3 on a warning too"},
    expect_gpus_option,
    {"duration", "SPAN", "Watch for this long, to measure how fast errors occur"},
    one_reading_interval_option,
});

struct HealthRequest {
  SourceOptions source;
  Thresholds thresholds;
  bool is_strict = false;  ///< A warning fails too.
  bool explains = false;
  bool is_json = false;
};

HealthRequest read_health_request(OptionReader& options, const SharedOptions& shared) {
  HealthRequest request{.source = shared.source,
                        .thresholds = shared.analysis.thresholds,
                        .is_strict = options.has("strict"),
                        .explains = options.has("explain"),
                        .is_json = options.has("json")};
  SourceOptions& source = request.source;
  request.thresholds.needs_gpu = true;
  read_expected_gpus(options, source.selection, request.thresholds);
  if (!source.is_live()) return request;
  // A check must not take the counters from anyone, or talk to a job.
  source.live.nvidia.route = SolSource::None;
  source.live.serving = {.discovers = false};
  if (source.live.agent.use == AgentOptions::Use::Counters) source.live.agent.use = {};
  source.live.first_timeout = Seconds{std::clamp(request.thresholds.stalled_s, 1.5, 60.0)};
  if (!source.selection.duration) ask_for_one_frame(options, source);
  return request;
}

CommandResult<> run_health(const HealthRequest& request, const Log& log) {
  std::optional<HealthStatus> worst;
  bool is_unchecked = false;
  const auto describe = [&](const Frame& frame, const LiveAnalyzer& analyzer) {
    const RunSeries& series = analyzer.series(frame.node);
    const NodeHealth health = series.health().judge(frame, series.limits());
    worst = std::max(worst.value_or(HealthStatus::Pass), health_status_of(health.faults));
    is_unchecked = is_unchecked || health.is_unchecked();
    if (JsonWriter json; request.is_json) return std::string{health_json(json, frame, health)};
    return (frame.node.empty() || request.source.is_this_machine() ? "" : wrapped("", frame.node)) +
           health_text(frame, health, series, request.source.logs.zone.formatter(), request.explains);
  };
  auto printed =
      print_last_frames(request.source, request.thresholds, log, request.is_json ? "" : "\n", describe);
  if (!printed) return printed;
  if (!worst)
    return fail(ExitCode::Failed, "the source has no sample to check. Check the file, and --from and --to");
  if (worst == HealthStatus::Fail) return fail(ExitCode::CheckFailed, "a health check has failed");
  if (worst == HealthStatus::Warn && request.is_strict)
    return fail(ExitCode::CheckFailed, "a health check warns, and --strict is set");
  if (is_unchecked) return fail(ExitCode::Failed, "no check of a GPU could run. The reasons are above");
  return {};
}

}  // namespace

constexpr Command health_command{
    .name = "health",
    .task = Task::Cluster,
    .summary = "Check whether this node's GPUs and links are fit for a job",
    .description =
        "Looks for lost GPUs, memory errors, Xid errors, slow links and heat, and says what to do about "
        "each. It puts no load on the GPUs, and exits with 3 if a check fails.",
    .examples =
        "  gpusol health\n"
        "  gpusol health --expect-gpus 8 --strict --json\n"
        "  gpusol health --duration 30s          also measure the rates of errors\n"
        "  gpusol health run.jsonl.zst           as of the end of a recording",
    .groups = {{{"Options", health_options}}},
    .unlisted =
        "price currency watch counters dcgm-url cupti kubelet-logs kubelet-dir server no-discovery "
        "server-key-file model peaks",
    .uses_agents = true,
    .run = read_and_run<read_health_request, run_health>};

}  // namespace gpusol
