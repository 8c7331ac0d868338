#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "model/figures.hpp"
#include "os/process/child_job.hpp"

namespace gpusol {
namespace {

// Whether any agent runs.
Result<bool> ask_agents(const Request& request) {
  // The command takes over this process, so the agent need only watch that.
  const std::string path = request.words.empty()
                               ? fmt::format("/api/v1/pause?seconds={}", request.pause.count())
                               : "/api/v1/pause?until=exit";
  bool any = false;
  for (HttpCall& call : request.live.agent.calls(path)) {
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

}  // namespace

CommandResult<> run_pause(const Request& request, const Log& log) {
  const bool has_command = !request.words.empty();
  const auto any = with_exit_code(has_command ? ExitCode::RunFailed : ExitCode::Failed, ask_agents(request));
  if (!any) return std::unexpected{any.error()};
  if (has_command) {
    if (!*any) log.write(LogLevel::Info, "no agent runs here, so there is nothing to pause");
    return cannot_run(request.words.front(), execute(request.words));
  }
  if (!*any)
    return fail(ExitCode::Failed,
                "no agent runs here. If it has a socket of its own, name that with --socket");
  log.write(LogLevel::Info, request.pause > Seconds::zero()
                                ? "the agent leaves the counters alone for " + duration(request.pause)
                                : "the agent takes the counters back");
  return {};
}

}  // namespace gpusol
