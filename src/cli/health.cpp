#include <array>

#include "cli/agent_options.hpp"
#include "cli/judging_options.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto health_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    {"strict", "", "Exit with 3 on a warning too"},
    expect_gpus_option,
    {"duration", "SPAN", "Watch for this long, to tell the rates of errors"},
});

Result<> complete_health(const Arguments& arguments, Request& request) {
  request.is_strict = arguments.has("strict");
  request.thresholds.needs_gpu = true;
  if (auto read = read_expected_gpus(arguments, request); !read) return read;
  if (!request.files.empty() || request.looks_back()) return {};
  // A check must not take the counters from anyone, or talk to a job.
  request.live.nvidia.route = SolSource::None;
  request.live.serving = {.discovers = false};
  if (request.live.agent.use == AgentOptions::Use::Counters) request.live.agent.use = {};
  request.live.first_timeout = Seconds{std::clamp(request.thresholds.stalled_s, 1.5, 60.0)};
  if (request.selection.duration) return {};
  look_only_once(arguments, request);
  return {};
}

}  // namespace

Command health_command() {
  return {.name = "health",
          .summary = "Check whether this node's GPUs and links are fit to take a job",
          .examples =
              "  gpusol health                         exit code 3 if it is not\n"
              "  gpusol health --expect-gpus 8 --strict --json\n"
              "  gpusol health --duration 30s          also tell the rates of errors\n"
              "  gpusol health run.jsonl.zst           as of the end of a recording",
          .options = health_options,
          .uses_agents = true,
          .complete = complete_health,
          .run = run_health};
}

}  // namespace gpusol::cli
