#include <array>

#include "cli/command.hpp"
#include "commands/commands.hpp"
#include "sources/live/serving/server_worker.hpp"

namespace gpusol::cli {
namespace {

constexpr auto endpoints_options = std::to_array<Option>({{"json", "", "Print the list as JSON"}});

Result<> complete_endpoints(const Arguments& /*arguments*/, Request& request) {
  request.live.interval = Seconds{0.15};
  request.live.nvidia.route = SolSource::None;
  request.live.server_timeout = 3 * server_timeout;
  request.live.awaits_silent_servers = true;
  request.selection.count = 1;
  return {};
}

}  // namespace

Command endpoints_command() {
  return {.name = "endpoints",
          .summary = "List the inference servers on this machine, and why any was not found",
          .examples =
              "  gpusol endpoints\n"
              "  gpusol endpoints --no-discovery --server localhost:8000",
          .operands = Operands::None,
          .options = endpoints_options,
          .complete = complete_endpoints,
          .run = run_endpoints};
}

}  // namespace gpusol::cli
