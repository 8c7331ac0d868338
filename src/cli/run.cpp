#include "cli/run.hpp"

#include <unistd.h>

#include <new>
#include <utility>

#include "cli/agent_options.hpp"
#include "cli/parser.hpp"
#include "cli/prometheus_options.hpp"
#include "cli/settings.hpp"
#include "cli/shared_options.hpp"
#include "os/fs/output.hpp"
#include "os/process/child_job.hpp"
#include "sources/live/amd/amd_source.hpp"
#include "sources/live/nvidia/cuda/load_runner.hpp"
#include "sources/live/nvidia/cupti/library_probe.hpp"
#include "sources/live/nvidia/routes/exporter_route.hpp"
#include "sources/live/nvidia/routes/sampling_route.hpp"
#include "sources/live/nvidia/worker.hpp"
#include "sources/live/serving/server_worker.hpp"

namespace gpusol::cli {
namespace {

Result<Request> prepare(const Command& command, std::span<const Command> commands, Arguments& arguments,
                        Log& log) {
  if (const auto added = add_settings(arguments, commands); !added) return error_of(added);
  auto opened = open_log(arguments);
  if (!opened) return error_of(opened);
  log = std::move(*opened);
  if (command.uses_agents) move_urls_to_connect(arguments);
  auto request = read_request(arguments);
  if (!request) return request;
  if (const auto read = command.uses_prometheus ? read_prometheus_options(arguments, *request) : Result<>{};
      !read)
    return error_of(read);
  if (const auto read = command.uses_agents && !request->prometheus
                            ? read_agent_options(arguments, *request, log)
                            : Result<>{};
      !read)
    return error_of(read);
  return command.complete(arguments, *request).and_then([&] { return std::move(request); });
}

[[noreturn]] void end_for_lack_of_memory() {
  std::ignore = write_all(
      STDERR_FILENO,
      "gpusol: out of memory. Read less at once, as with --devices, --from or --to, or raise the limit\n");
  std::_Exit(std::to_underlying(ExitCode::Failed));
}

CommandResult<> dispatch(std::span<const std::string_view> words, Log& log) {
  const auto commands = all_commands();
  const ExitCode misuse = asks_to_run_a_job(words, commands) ? ExitCode::RunFailed : ExitCode::BadInput;
  auto invocation = with_exit_code(misuse, parse_command_line(words, commands));
  if (!invocation) return std::unexpected{invocation.error()};
  const Command* command = invocation->command;
  if (command == nullptr) return print_result(invocation->text);
  return with_exit_code(misuse, prepare(*command, commands, invocation->arguments, log))
      .and_then([&](const Request& request) { return command->run(request, log); });
}

}  // namespace

int run(std::span<const std::string_view> words) {
  for (const WorkerEntry* worker :
       {&nvidia::nvml_worker, &nvidia::exporter_worker, &nvidia::sampling_worker,
        &nvidia::library_probe_worker, &nvidia::load_worker, &amd::amdgpu_worker, &server_worker}) {
    if (!words.empty() && words.front() == worker->command) WorkerProcess::run(*worker, words.subspan(1));
  }
  survive_file_size_limit();
  std::set_new_handler(end_for_lack_of_memory);
  Log log;
  const auto outcome = dispatch(words, log);
  if (!outcome) log.write(LogLevel::Error, outcome.error().message);
  return std::to_underlying(outcome ? ExitCode::Done : outcome.error().code);
}

}  // namespace gpusol::cli
