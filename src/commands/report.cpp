#include "views/json/report.hpp"
#include "commands/command_list.hpp"
#include "commands/common/reporting.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/profile/profiles.hpp"
#include "os/stop.hpp"
#include "views/text/report.hpp"

namespace gpusol {
namespace {

constexpr auto report_options = std::to_array<Option>({
    {"json", "", "Print the report as JSON"},
    report_page_option,
    explain_option,
    {"duration", "SPAN", "Cover this long (default: all of a file, or 10s of this machine)"},
    {"pid", "PID", "Report on this running process and all under it"},
    fail_under_option,
    setting("interval", "SPAN",
            "The time between readings (default 200ms), or between the samples of a log that has no times"),
});

struct ReportRequest {
  SourceOptions source;
  AnalysisOptions analysis;
  JobOptions job;
  bool explains = false;
  bool is_json = false;
};

ReportRequest read_report_request(OptionReader& options, const SharedOptions& shared) {
  ReportRequest request{.source = shared.source,
                        .analysis = shared.analysis,
                        .explains = options.has("explain"),
                        .is_json = options.has("json")};
  SourceOptions& source = request.source;
  if (options.has("pid") && (!source.files.empty() || source.prometheus))
    options.reject("--pid is for this machine, and cannot go with a file. Leave one of them out");
  if (options.has("progress-pattern") && !options.has("job-log"))
    options.reject("--progress-pattern needs the job's output. Name its log with --job-log");
  // A remote agent can only be listened to.
  if (options.has("pid") || (source.is_this_machine() && source.is_live()))
    use_only_agent_counters(options, source.live.agent);
  if (source.is_live()) {
    source.selection.duration = source.selection.duration.value_or(Seconds{10});
    // Gaps between steps show only at a short interval, as in `run`.
    if (!options.has("interval")) source.live.interval = std::min(source.live.interval, Seconds{0.2});
  }
  options.read("pid", parse_pid, source.live.job_pid);
  options.read("job-log", parse_existing_path, request.job.log);
  request.job = read_job_options(options, shared.analysis);
  return request;
}

CommandResult<> run_report(const ReportRequest& request, const Log& log) {
  const SourceOptions& source = request.source;
  if (const auto checked = check_report_files(request.job); !checked)
    return error_of(ExitCode::BadInput, checked);
  if (source.is_open_ended()) catch_stop_signals();
  if (source.is_this_machine() && source.is_live() && source.selection.duration) {
    log.write(
        LogLevel::Info,
        fmt::format("watching {} for {}; Ctrl-C reports sooner",
                    source.live.job_pid ? fmt::format("process {}", *source.live.job_pid) : "this machine",
                    duration(*source.selection.duration)));
  }
  const auto report = read_report(source, request.analysis, request.job, log);
  if (!report) return error_of(report);

  JsonWriter json;
  const auto saved = write_report_files(request.job, source.logs.zone, *report);
  auto printed =
      print_result(request.is_json ? std::string{report_json(json, *report)}
                                   : report_text(*report, source.logs.zone.formatter(), request.explains));
  if (!saved) return error_of(ExitCode::Failed, saved);
  if (!printed) return printed;
  return check_floors(request.job, *report);
}

}  // namespace

constexpr Command report_command{
    .name = "report",
    .task = Task::SpeedUp,
    .summary = "Say what happened in a log, a recording or a running job",
    .description =
        "Gives the findings with what to change, and then statistics and charts for each GPU. It reads "
        "gpusol's recordings and the logs of nvidia-smi, DCGM and many other tools. Without a source, it "
        "watches this machine for 10 seconds.",
    .examples =
        "  gpusol report gpu.csv\n"
        "  gpusol report --duration 30s --pid 4411       a job that is running\n"
        "  gpusol report node1.jsonl.zst node2.jsonl.zst --price 2.50 --html run.html\n"
        "  gpusol report --json run.jsonl.zst --from 5m\n"
        "  gpusol report raw.csv --columns timestamp,utilization.gpu,memory.used\n"
        "  gpusol report own.csv --map ts=time --map card=gpu \\\n"
        "      --map tensor=counters.tensor_pct:ratio --map used=memory.used_bytes:MiB",
    .groups = {{{"Options", report_options}, {"The job's steps and throughput", job_options}}},
    .uses_agents = true,
    .uses_prometheus = true,
    .run = unless_profiles<print_profile, read_and_run<read_report_request, run_report>>};

}  // namespace gpusol
