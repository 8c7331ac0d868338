#include "analysis/live/live_analyzer.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/shared_options.hpp"
#include "sources/live/serving/server_worker.hpp"
#include "views/json/ceiling.hpp"
#include "views/text/servers.hpp"

namespace gpusol {
namespace {

constexpr auto endpoints_options = std::to_array<Option>({{"json", "", "Print the list as JSON"}});

struct EndpointsRequest {
  SourceOptions source;
  Thresholds thresholds;
  bool is_json = false;
};

EndpointsRequest read_endpoints_request(OptionReader& options, const SharedOptions& shared) {
  EndpointsRequest request{shared.source, shared.analysis.thresholds, options.has("json")};
  request.source.live.interval = Seconds{0.15};
  request.source.live.nvidia.route = SolSource::None;
  request.source.live.server_timeout = 3 * server_timeout;
  request.source.live.awaits_silent_servers = true;
  request.source.selection.count = 1;
  return request;
}

CommandResult<> run_endpoints(const EndpointsRequest& request, const Log& log) {
  Endpoints found{.searched = request.source.live.serving.discovers};
  const auto read = for_each_frame(request.source, log, false, [&](const Frame& frame) {
    LiveAnalyzer analyzer{request.thresholds};
    analyzer.add(found.frame = frame);
    found.ceilings = analyzer.ceilings(frame.node);
    return CommandResult<>{};
  });
  if (!read) return error_of(read);
  JsonWriter json;
  return print_result(request.is_json ? std::string{endpoints_json(json, found)} : endpoints_text(found));
}

}  // namespace

constexpr Command endpoints_command{
    .name = "endpoints",
    .task = Task::Serve,
    .summary = "List the inference servers on this machine",
    .description =
        "Finds vLLM, SGLang and other engines among the GPUs' processes, and shows the load and the ceiling "
        "of each. It also says why the other processes were not taken for servers.",
    .examples =
        "  gpusol endpoints\n"
        "  gpusol endpoints --no-discovery --server localhost:8000",
    .operands = Operands::None,
    .groups = {{{"Options", endpoints_options}}},
    .unlisted = "interval timezone threshold silence watch counters dcgm-url cupti kernel-log",
    .run = read_and_run<read_endpoints_request, run_endpoints>};

}  // namespace gpusol
