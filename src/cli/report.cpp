#include <array>

#include "cli/agent_options.hpp"
#include "cli/judging_options.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto report_options = std::to_array<Option>({
    {"json", "", "Print the report as JSON"},
    {"duration", "SPAN", "Cover this long (default: all of a file, or 10s of this machine)"},
    {"pid", "PID", "Report on this running process and all under it"},
});

Result<> complete_report(const Arguments& arguments, Request& request) {
  if (arguments.has("pid") && (!request.files.empty() || request.prometheus))
    return failure("--pid is for this machine, and cannot go with a file. Leave one of them out");
  if (arguments.has("progress-pattern") && !arguments.has("job-log"))
    return failure("--progress-pattern needs the job's output. Name its log with --job-log");
  // A remote agent can only be listened to.
  if (arguments.has("pid") || (request.is_of_this_machine() && !request.looks_back())) {
    if (auto used = use_only_counters(request.live.agent); !used) return used;
  }
  if (request.files.empty() && !request.prometheus && !request.looks_back()) {
    request.selection.duration = request.selection.duration.value_or(Seconds{10});
    // Gaps between steps show only to a quick look, as in `run`.
    if (!arguments.has("interval")) request.live.interval = std::min(request.live.interval, Seconds{0.2});
  }
  const auto parse_pid = [](std::string_view text) {
    return parse_count(text).transform(
        [](std::uint64_t pid) { return static_cast<int>(std::min<std::uint64_t>(pid, 1U << 30U)); });
  };
  return first_error({read_option(arguments, "pid", parse_pid, request.live.job_pid),
                      read_option(arguments, "job-log", parse_existing_path, request.job.log),
                      read_job_options(arguments, request)});
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Say what happened in logs, recordings or a running job, and what to change",
          .examples =
              "  gpusol report gpu.csv\n"
              "  gpusol report --duration 30s --pid 4411\n"
              "  gpusol report node1.jsonl.zst node2.jsonl.zst --price 2.50 --html run.html\n"
              "  gpusol report --json run.jsonl.zst --from 5m\n"
              "  gpusol report raw.csv --columns timestamp,utilization.gpu,memory.used\n"
              "  gpusol report own.csv --map ts=time --map card=gpu \\\n"
              "      --map tensor=counters.tensor_pct:ratio --map used=memory.used_bytes:MiB",
          .options = report_options,
          .more_options = job_options,
          .uses_agents = true,
          .uses_prometheus = true,
          .complete = complete_report,
          .run = run_report};
}

}  // namespace gpusol::cli
