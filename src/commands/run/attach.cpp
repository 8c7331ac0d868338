#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/reporting.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/run/job_recording.hpp"
#include "commands/run/job_sampler.hpp"
#include "os/descriptors.hpp"
#include "sources/live/job/job_socket.hpp"
#include "views/text/findings.hpp"

namespace gpusol {
namespace {

constexpr auto attach_options = std::to_array<Option>({
    {"pid", "PID", "The job's process (default: the one that started this command)"},
    {"record", "FILE",
     "Save the readings for `report` and `compare`. A name that ends in .zst is compressed"},
    report_file_option,
    report_page_option,
    fail_under_option,
    job_interval_option,
});

struct AttachRequest {
  RunRequest run;
  int pid = ::getppid();
};

AttachRequest read_attach_request(OptionReader& options, const SharedOptions& shared) {
  AttachRequest request{.run = {.live = shared.source.live,
                                .selection = shared.source.selection,
                                .zone = shared.source.logs.zone,
                                .analysis = shared.analysis,
                                .recording = options.text("record")}};
  RunRequest& run = request.run;
  options.read("pid", parse_pid, request.pid);
  const auto arguments = read_file(fmt::format("{}/{}/cmdline", run.live.roots.procfs, request.pid));
  if (!arguments)
    options.reject(fmt::format("there is no process {}. Give a PID that `ps` shows", request.pid));
  const std::string words = arguments.value_or("");
  for (std::string_view left = words; !left.empty();) run.command.emplace_back(take_until(left, '\0'));
  if (!options.has("interval")) run.live.interval = Seconds{0.2};
  use_only_agent_counters(options, run.live.agent);
  run.job = read_job_options(options, shared.analysis);
  run.job.report_file = options.text("report");
  return request;
}

// The job ends with a line on standard input, which has its exit code, or with the end of that input.
JobEnd answer_until_job_ends(JobSocket& job_socket, JobFeed& feed) {
  for (;;) {
    const bool has_ended =
        wait_for_any({STDIN_FILENO, job_socket.socket()}, Deadline::max()) != job_socket.socket();
    job_socket.deliver(feed, has_ended ? 4096 : 64);
    if (has_ended) break;
  }
  std::array<char, 16> line{};
  const auto size = std::max<ssize_t>(0, ::read(STDIN_FILENO, line.data(), line.size()));
  return {.exit_code = to_integer(trim({line.data(), static_cast<std::size_t>(size)})).value_or(1)};
}

CommandResult<> run_attach(const AttachRequest& request, const Log& log) {
  const RunRequest& run = request.run;
  reserve_standard_descriptors();
  if (const auto checked = check_report_files(run.job); !checked)
    return error_of(ExitCode::BadInput, checked);
  auto feed = job_feed_for(run.job, run.zone, job_size_in_environment());
  if (!feed) return error_of(ExitCode::BadInput, feed);
  auto job_socket = JobSocket::open();
  if (!job_socket) return error_of(ExitCode::Failed, job_socket);
  auto recording = open_job_recording(run.recording, log);
  if (!recording) return error_of(ExitCode::BadInput, recording);
  if (auto printed = print_result(job_socket->address() + '\n'); !printed) return printed;

  allow_stop_requests();
  MemoryFailureWatch memory_watch{run.live.roots.procfs, run.job.log};
  JobSampler sampler{run, log, **feed, memory_watch, *recording ? &**recording : nullptr, request.pid};
  RunSummary* summary = sampler.finish(answer_until_job_ends(*job_socket, **feed));
  if (summary == nullptr) {
    log.write(LogLevel::Error, "reading this machine hangs, so there is no summary. Look at dmesg");
    std::_Exit(std::to_underlying(ExitCode::Failed));
  }
  const Report report = report_for(run.analysis, run.job, std::move(*summary), {});
  const auto saved = write_report_files(run.job, run.zone, report);
  if (auto printed = print_result(job_text(report, run.zone.formatter())); !printed) return printed;
  if (!saved) return error_of(ExitCode::Failed, saved);
  return check_floors(run.job, report);
}

}  // namespace

constexpr Command attach_command{
    .name = "attach",
    .task = Task::SpeedUp,
    .summary = "Watch a job that starts gpusol itself, as the Python module does",
    .description =
        "Does what `run` does, for a process that is running already. It first prints the address to which "
        "the job can send its steps. It reports when standard input gives a line with the job's exit code, "
        "or ends. To look at a running job by hand, use `gpusol report --pid`.",
    .examples = "  (sleep 5; echo 0) | gpusol attach --pid 4411 --report run.json",
    .operands = Operands::None,
    .groups = {{{"Options", attach_options}, {"The job's steps and throughput", job_options}}},
    .uses_agents = true,
    .run = read_and_run<read_attach_request, run_attach>};

}  // namespace gpusol
