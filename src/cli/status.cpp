#include <array>

#include "cli/agent_options.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto status_options = std::to_array<Option>({{"json", "", "Print the frame as JSON"}});

Result<> complete_status(const Arguments& arguments, Request& request) {
  if (!request.files.empty() || request.looks_back()) return {};
  look_only_once(arguments, request);
  request.live.server_timeout = Seconds{1};
  return {};
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show what the GPUs and the host are doing now",
          .examples =
              "  gpusol status\n"
              "  gpusol status --json --devices 0,2\n"
              "  gpusol status --watch 4411            add a process that has no GPU\n"
              "  gpusol status scrape.prom             the last frame of a log",
          .options = status_options,
          .uses_agents = true,
          .complete = complete_status,
          .run = run_status};
}

}  // namespace gpusol::cli
