#include <unistd.h>

#include <cstdlib>

#include "commands/command_list.hpp"
#include "commands/common/reporting.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/run/job_capture.hpp"
#include "commands/run/job_recording.hpp"
#include "commands/run/job_sampler.hpp"
#include "os/descriptors.hpp"
#include "os/process/output_relay.hpp"
#include "sources/live/job/job_socket.hpp"
#include "views/text/findings.hpp"

namespace gpusol {
namespace {

constexpr auto run_options = std::to_array<Option>({
    {"progress", "", "Read step times and throughput from the job's output, which is passed on unchanged"},
    {"record", "FILE",
     "Save the readings for `report` and `compare`. An earlier recording of that name is moved aside, and a "
     "name that ends in .zst is compressed"},
    report_file_option,
    report_page_option,
    fail_under_option,
    job_interval_option,
});

constexpr auto run_profile_options = std::to_array<Option>({
    {"profile", "", "Trace a few steady steps and sample Python's stacks, to name the lines that are slow"},
    {"profiler", "NAME", "The profiler to use: auto (default), pytorch, nsys or rocprofv3"},
    {"profile-dir", "FOLDER", "Where to save the trace (default: the current folder)"},
});

RunRequest read_run_request(OptionReader& options, const SharedOptions& shared) {
  RunRequest request{.command = options.words(),
                     .live = shared.source.live,
                     .selection = shared.source.selection,
                     .zone = shared.source.logs.zone,
                     .analysis = shared.analysis,
                     .recording = options.text("record")};
  if (request.command.empty())
    options.reject("there is no command to run. Put it after --, as in `gpusol run -- python train.py`");
  if (!options.has("interval")) request.live.interval = Seconds{0.2};
  use_only_agent_counters(options, request.live.agent);
  request.job = read_job_options(options, shared.analysis);
  request.job.report_file = options.text("report");
  const bool needs_steps = options.has("progress-pattern") || request.job.size.has_work();
  request.job.relays_output = options.has("progress") || (needs_steps && !options.has("job-log"));
  if (options.has("profile")) {
    options.read_choice("profiler",
                        {{"auto", Profiler::Auto},
                         {"pytorch", Profiler::PyTorch},
                         {"nsys", Profiler::Nsys},
                         {"rocprofv3", Profiler::Rocprof}},
                        request.profiler.emplace(Profiler::Auto));
    request.profile_folder = options.text("profile-dir", ".");
  } else if (options.has("profiler") || options.has("profile-dir")) {
    options.reject("--profiler and --profile-dir are for --profile. Add that, or leave them out");
  }
  return request;
}

/// All that is set up before the job starts, so that a mistake in the options costs no run.
struct JobSetup {
  std::unique_ptr<JobFeed> feed;
  JobSocket job_socket;
  std::unique_ptr<MemoryFailureWatch> memory_watch;
  std::optional<Output> recording;
  std::vector<OutputRelay> relays;
  ChildJob::Launch launch;
};

// Sets `job_end` to what the job is to write to in place of `target`.
Result<> add_relay(int target, int& job_end, std::vector<OutputRelay>& relays) {
  if (!is_inherited(target)) return {};  // It was closed, and stays so for the job.
  auto relay = OutputRelay::start(target);
  if (!relay) return error_of(relay);
  job_end = relays.emplace_back(std::move(*relay)).job_end().get();
  return {};
}

Result<> add_relays(JobSetup& setup) {
  ChildJob::Launch& launch = setup.launch;
  if (auto added = add_relay(STDOUT_FILENO, launch.output, setup.relays); !added) return added;
  if (!is_same_file(STDOUT_FILENO, STDERR_FILENO))
    return add_relay(STDERR_FILENO, launch.error, setup.relays);
  // One relay for both keeps their order.
  launch.error = launch.output;
  return {};
}

Result<JobSetup> set_up_job(const RunRequest& request, const Log& log) {
  reserve_standard_descriptors();
  if (const auto checked = check_report_files(request.job); !checked) return error_of(checked);
  auto feed = job_feed_for(request.job, request.zone, job_size_in_environment());
  if (!feed) return error_of(feed);
  auto job_socket = JobSocket::open();
  if (!job_socket) return error_of(job_socket);
  JobSetup setup{.feed = std::move(*feed), .job_socket = std::move(*job_socket)};
  setup.memory_watch = std::make_unique<MemoryFailureWatch>(request.live.roots.procfs, request.job.log);
  setup.launch = {.command = request.command,
                  .variables = {{job_socket_variable, setup.job_socket.address()}}};
  auto recording = open_job_recording(request.recording, log);
  if (!recording) return error_of(recording);
  setup.recording = std::move(*recording);
  if (const auto added = request.job.relays_output ? add_relays(setup) : Result<>{}; !added)
    return error_of(added);
  return setup;
}

// Feeds in the messages and the output that have come. It takes only so much at once, so that a flood holds
// up no signal.
void read_job_messages(JobSetup& setup) {
  setup.job_socket.deliver(*setup.feed, 64);
  for (std::size_t stream = 0; stream < setup.relays.size(); ++stream) {
    setup.relays[stream].read([&](const OutputRelay::Copy& copy) {
      setup.feed->add_output(stream, copy.bytes, copy.arrival, copy.follows_a_loss);
      setup.memory_watch->add_output(copy.bytes);
    });
  }
}

// Waits for a signal, a message or output.
void wait_for_job_activity(const JobSetup& setup, int signals) {
  std::vector watched{signals, setup.job_socket.socket()};
  for (const auto& relay : setup.relays) watched.push_back(relay.copies());
  wait_until_readable(watched, -1);
}

JobEnd wait_for_job_end(ChildJob& job, JobSetup& setup) {
  std::optional<JobEnd> end;
  for (; !end; end = job.handle_signals()) {
    wait_for_job_activity(setup, job.signals());
    read_job_messages(setup);
  }
  // A container or a Slurm step ends with this process, and would take undelivered output with it.
  std::ranges::for_each(setup.relays, &OutputRelay::end_copies);
  const auto is_open = [](const OutputRelay& relay) { return relay.copies() >= 0; };
  for (read_job_messages(setup); std::ranges::any_of(setup.relays, is_open) && !job.was_signalled_after_end();
       read_job_messages(setup)) {
    wait_for_job_activity(setup, job.signals());
    job.handle_signals();
  }
  return *end;
}

CommandResult<> print_job_report(const RunRequest& request, RunSummary summary,
                                 std::optional<Capture> capture) {
  Report report = report_for(request.analysis, request.job, std::move(summary), {});
  if (capture) join_capture(report, std::move(*capture));
  std::ignore = write_all(STDERR_FILENO, job_text(report, request.zone.formatter()));
  if (const auto saved = write_report_files(request.job, request.zone, report); !saved)
    return error_of(ExitCode::RunFailed, saved);
  return check_floors(request.job, report);
}

CommandResult<> run_job(const RunRequest& request, const Log& log) {
  auto setup = set_up_job(request, log);
  if (!setup) return error_of(ExitCode::RunFailed, setup);
  const auto capture =
      request.profiler ? std::make_unique<JobCapture>(request, log, *setup->feed, setup->launch) : nullptr;
  auto job = ChildJob::start(setup->launch);
  if (!job) return cannot_run(request.command.front(), job.error());
  for (auto& relay : setup->relays) relay.job_end() = {};

  allow_stop_requests();
  JobSampler sampler{request,
                     log,
                     *setup->feed,
                     *setup->memory_watch,
                     setup->recording ? &*setup->recording : nullptr,
                     job->pid(),
                     capture.get()};
  if (capture) capture->start(job->pid());
  const JobEnd end = wait_for_job_end(*job, *setup);
  RunSummary* summary = sampler.finish(end);
  job->release();
  auto captured = capture ? std::optional{capture->finish()} : std::nullopt;
  const CommandResult<> reported =
      summary != nullptr ? print_job_report(request, std::move(*summary), std::move(captured))
                         : fail(ExitCode::RunFailed,
                                "reading this machine hangs, so there is no summary. Look at dmesg "
                                "and the network file systems");
  if (end.exit_code == 0 && summary != nullptr) return reported;

  // The job's own failure comes first.
  if (!reported) log.write(LogLevel::Error, reported.error().message);
  die_as(end);
  std::_Exit(end.exit_code != 0 ? end.exit_code : std::to_underlying(ExitCode::RunFailed));
}

}  // namespace

constexpr Command run_command{
    .name = "run",
    .task = Task::SpeedUp,
    .summary = "Run a job, and say how well it used its GPUs and what to change",
    .description =
        "Runs the job unchanged, and prints a report on standard error when it ends. gpusol exits with the "
        "job's exit code.",
    .examples =
        "  gpusol run -- python train.py\n"
        "  gpusol run --profile -- python train.py       also name the slow line\n"
        "  gpusol run --progress --html run.html -- torchrun train.py\n"
        "  gpusol run --fail-under compute=40 --record run.jsonl.zst -- ./benchmark",
    .operands = Operands::Command,
    .groups = {{{"Options", run_options},
                {"Finding the slow line", run_profile_options},
                {"The job's steps and throughput", job_options}}},
    .uses_agents = true,
    .run = read_and_run<read_run_request, run_job>};

}  // namespace gpusol
