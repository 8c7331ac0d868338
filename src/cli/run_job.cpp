#include "cli/agent_options.hpp"
#include "cli/judging_options.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto run_options = std::to_array<Option>({
    {"record", "FILE", "Add the frames to a recording. A name that ends in .zst is compressed"},
    {"report", "FILE", "Also write the report as JSON"},
    {"progress", "", "Read step times and throughput from the job's output, which is passed on unchanged"},
});

Result<> complete_run(const Arguments& arguments, Request& request) {
  if (request.words.empty())
    return failure("there is no command to run. Put it after --, as in `gpusol run -- python train.py`");
  if (!arguments.has("interval")) request.live.interval = Seconds{0.2};
  request.output = arguments.value_or("record", "");
  request.job.report_file = arguments.value_or("report", "");
  request.job.relays_output =
      arguments.has("progress") || (arguments.has("progress-pattern") && !arguments.has("job-log"));
  return use_only_counters(request.live.agent).and_then([&] { return read_job_options(arguments, request); });
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a job, and say how well it used the machine and what to change",
          .examples =
              "  gpusol run -- python train.py\n"
              "  gpusol run --progress --html run.html -- torchrun train.py\n"
              "  gpusol run --fail-under compute=40 --record run.jsonl.zst -- ./benchmark",
          .operands = Operands::Command,
          .options = run_options,
          .more_options = job_options,
          .uses_agents = true,
          .complete = complete_run,
          .run = run_job};
}

}  // namespace gpusol::cli
