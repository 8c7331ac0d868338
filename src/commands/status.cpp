#include "views/text/status.hpp"
#include "commands/command_list.hpp"
#include "commands/common/last_frames.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "views/json/frame.hpp"
#include "views/text/findings.hpp"

namespace gpusol {
namespace {

constexpr auto status_options = std::to_array<Option>({
    {"json", "", "Print the readings as JSON"},
    one_reading_interval_option,
});

struct StatusRequest {
  SourceOptions source;
  Thresholds thresholds;
  bool is_json = false;
};

StatusRequest read_status_request(OptionReader& options, const SharedOptions& shared) {
  StatusRequest request{shared.source, shared.analysis.thresholds, options.has("json")};
  if (request.source.is_live()) {
    ask_for_one_frame(options, request.source);
    request.source.live.server_timeout = Seconds{1};
  }
  return request;
}

CommandResult<> run_status(const StatusRequest& request, const Log& log) {
  const auto describe = [&](const Frame& frame, LiveAnalyzer& analyzer) {
    const Assessment assessment = analyzer.assess(frame);
    if (JsonWriter json; request.is_json) return std::string{frame_json(json, frame, assessment)};
    const RunSeries& series = analyzer.series(frame.node);
    const auto format = request.source.logs.zone.formatter();
    const std::string notices = faults_text(assessment.faults, series, frame.clock, format) +
                                findings_text(assessment.findings, series, nullptr);
    return status_text(frame, assessment, format) + (notices.empty() ? "" : "\n" + notices);
  };
  return print_last_frames(request.source, request.thresholds, log, request.is_json ? "" : "\n", describe);
}

}  // namespace

constexpr Command status_command{.name = "status",
                                 .task = Task::Watch,
                                 .summary = "Print once what the GPUs and the host are doing",
                                 .description =
                                     "Prints each GPU with its processes, the inference servers, the host "
                                     "and any findings. For a file, it shows the last sample.",
                                 .examples =
                                     "  gpusol status\n"
                                     "  gpusol status --json --devices 0,2\n"
                                     "  gpusol status --watch 4411            add a process that has no GPU\n"
                                     "  gpusol status scrape.prom             the last sample of a log",
                                 .groups = {{{"Options", status_options}}},
                                 .uses_agents = true,
                                 .run = read_and_run<read_status_request, run_status>};

}  // namespace gpusol
