#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "model/figures.hpp"
#include "os/process/child_job.hpp"

namespace gpusol {
namespace {

constexpr auto pause_options = std::to_array<Option>({
    {"driver", "", "Close NVIDIA's driver too, for a GPU reset or a driver upgrade"},
    {"resume", "", "End every pause now"},
    socket_option,
});

struct PauseRequest {
  AgentOptions agent;
  std::vector<std::string> command;  ///< If there is one, the pause lasts as long as it runs.
  Seconds span{};                    ///< Zero takes the counters back.
  bool releases_driver = false;
};

PauseRequest read_pause_request(OptionReader& options, const SharedOptions& /*shared*/) {
  PauseRequest request{.agent = {.socket = options.text("socket")},
                       .command = options.words(),
                       .releases_driver = options.has("driver")};
  const std::vector<std::string>& spans = options.sources();
  if (spans.size() + (request.command.empty() ? 0 : 1) + (options.has("resume") ? 1 : 0) > 1)
    options.reject("give only one of these: a span such as 10m, --resume, or a command after --");
  if (options.has("resume")) return request;
  if (const auto span = parse_span(spans.empty() ? "5m" : spans.front())) {
    request.span = *span;
  } else {
    options.reject(span.error() + ". A command goes after --");
  }
  return request;
}

// Whether any agent runs.
Result<bool> pause_agents(const PauseRequest& request) {
  // The command takes over this process, so the agent need only watch that.
  const std::string path = request.command.empty()
                               ? fmt::format("/api/v1/pause?seconds={}", request.span.count())
                               : "/api/v1/pause?until=exit";
  bool any = false;
  for (HttpCall& call : request.agent.calls(path + (request.releases_driver ? "&driver=true" : ""))) {
    call.posts = true;
    call.timeout = std::chrono::seconds{30};
    const auto reply = http_call(call);
    if (failed_with(reply, HttpError::Kind::NoListener)) continue;
    if (!reply || reply->status != 200)
      return failure("the agent at {} did not pause: {}", call.socket,
                     reply ? trim(reply->body) : reply.error().message);
    any = true;
  }
  return any;
}

CommandResult<> run_pause(const PauseRequest& request, const Log& log) {
  const bool has_command = !request.command.empty();
  const auto any = pause_agents(request);
  if (!any) return error_of(has_command ? ExitCode::RunFailed : ExitCode::Failed, any);
  if (has_command) {
    if (!*any) log.write(LogLevel::Info, "no agent runs here, so there is nothing to pause");
    return cannot_run(request.command.front(), execute(request.command));
  }
  if (!*any)
    return fail(ExitCode::Failed,
                "no agent runs here. If it has a socket of its own, name that with --socket");
  log.write(LogLevel::Info,
            request.span > Seconds::zero()
                ? fmt::format("the agent leaves the {} alone for {}",
                              request.releases_driver ? "driver" : "counters", duration(request.span))
                : "the agent takes the counters back");
  return {};
}

}  // namespace

constexpr Command pause_command{
    .name = "pause",
    .task = Task::Cluster,
    .summary = "Have the agent free the GPU's counters, as for a profiler",
    .description =
        "Only one program can read a GPU's counters at a time. This makes the agent on this machine leave "
        "them alone for a span of time, or for as long as a command runs.",
    .examples =
        "  gpusol pause -- ncu ./train    for as long as that runs\n"
        "  gpusol pause 10m\n"
        "  gpusol pause --driver -- nvidia-smi --gpu-reset",
    .operands = Operands::SpanOrCommand,
    .groups = {{{"Options", pause_options}}},
    .run = read_and_run<read_pause_request, run_pause>};

}  // namespace gpusol
