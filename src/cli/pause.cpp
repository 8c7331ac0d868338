#include "cli/agent_options.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto pause_options =
    std::to_array<Option>({{"resume", "", "Let the agent take the counters back now"}, socket_option});

Result<> complete_pause(const Arguments& arguments, Request& request) {
  request.live.agent.socket = arguments.value_or("socket", "");
  if (arguments.sources.size() + (request.words.empty() ? 0 : 1) + (arguments.has("resume") ? 1 : 0) > 1)
    return failure("give one of a span, --resume, or a command after --");
  if (arguments.has("resume")) return {};
  const auto span = parse_span(arguments.sources.empty() ? "5m" : arguments.sources.front());
  if (!span) return failure("{}. A command goes after --", span.error());
  request.pause = *span;
  return {};
}

}  // namespace

Command pause_command() {
  return {.name = "pause",
          .summary = "Have the local agent lend the counters to a profiler",
          .examples =
              "  gpusol pause -- ncu ./train    for as long as that runs\n"
              "  gpusol pause 10m",
          .operands = Operands::SpanOrCommand,
          .options = pause_options,
          .complete = complete_pause,
          .run = run_pause};
}

}  // namespace gpusol::cli
