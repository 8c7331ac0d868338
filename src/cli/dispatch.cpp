#include "cli/dispatch.hpp"

#include <unistd.h>

#include <new>
#include <utility>

#include "cli/parser.hpp"
#include "cli/settings.hpp"
#include "os/fs/file.hpp"
#include "os/log.hpp"
#include "os/process/child_job.hpp"
#include "sources/live/amd/amd_source.hpp"
#include "sources/live/jetson/jetson_source.hpp"
#include "sources/live/nvidia/cuda/load_runner.hpp"
#include "sources/live/nvidia/cupti/library_probe.hpp"
#include "sources/live/nvidia/routes/exporter_route.hpp"
#include "sources/live/nvidia/routes/sampling_route.hpp"
#include "sources/live/nvidia/worker.hpp"
#include "sources/live/serving/server_worker.hpp"

namespace gpusol::cli {
namespace {

[[noreturn]] void end_for_lack_of_memory() {
  std::ignore = write_all(
      STDERR_FILENO,
      "gpusol: out of memory. Read less at once, as with --devices, --from or --to, or raise the limit\n");
  std::_Exit(std::to_underlying(ExitCode::Failed));
}

CommandResult<> dispatch(std::span<const std::string_view> words, Log& log) {
  auto invocation = parse_command_line(words);
  if (!invocation) return error_of(invocation);
  const Command* command = invocation->command;
  if (command == nullptr) return print_result(invocation->text);
  if (const auto added = add_settings(invocation->arguments); !added)
    return error_of(usage_code_of(*command), added);
  return execute_command(*command, std::move(invocation->arguments), log);
}

}  // namespace

int run_program(std::span<const std::string_view> words) {
  for (const WorkerEntry* worker : {&nvidia::nvml_worker, &nvidia::exporter_worker, &nvidia::sampling_worker,
                                    &nvidia::library_probe_worker, &nvidia::load_worker, &amd::amdgpu_worker,
                                    &jetson::nvgpu_worker, &server_worker}) {
    if (!words.empty() && words.front() == worker->command) WorkerProcess::run(*worker, words.subspan(1));
  }
  survive_file_size_limit();
  std::set_new_handler(end_for_lack_of_memory);
  Log log;
  const auto result = dispatch(words, log);
  if (!result) log.write(LogLevel::Error, result.error().message);
  return std::to_underlying(result ? ExitCode::Done : result.error().code);
}

}  // namespace gpusol::cli
