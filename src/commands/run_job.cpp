#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <ranges>

#include "commands/commands.hpp"
#include "commands/job_sampler.hpp"
#include "os/process/output_relay.hpp"
#include "sources/live/job/job_socket.hpp"
#include "store/recording.hpp"
#include "views/text/findings.hpp"

namespace gpusol {
namespace {

/// All that is set up before the job starts, so that a mistake in the options costs no run.
struct Preparation {
  std::unique_ptr<JobFeed> feed;
  JobSocket job_socket;
  std::optional<Output> recording;
  std::vector<OutputRelay> relays;
  ChildJob::Launch launch;
};

Result<> add_relays(Preparation& prepared) {
  const auto relay = [&](int target, int& job_end) -> Result<> {
    if (::fcntl(target, F_GETFD) != 0) return {};  // It was closed, and stays so for the job.
    return OutputRelay::start(target).transform([&](OutputRelay started) {
      job_end = prepared.relays.emplace_back(std::move(started)).job_end().get();
    });
  };
  auto& [command, variables, output, error] = prepared.launch;
  return relay(STDOUT_FILENO, output).and_then([&] {
    // One relay for both keeps their order.
    if (!is_same_file(STDOUT_FILENO, STDERR_FILENO)) return relay(STDERR_FILENO, error);
    error = output;
    return Result<>{};
  });
}

// A wrong name is the user's to mend before the job starts. A full disk is no reason to lose the run.
Result<> open_recording(const std::string& path, const Log& log, Preparation& prepared) {
  if (path.empty()) return {};
  auto file = open_to_append(path, recording_mark);
  if (file) {
    prepared.recording = std::move(file->output);
  } else if (file.error().contains(describe_errno(ENOSPC)) || file.error().contains(describe_errno(EDQUOT))) {
    log.write(LogLevel::Warning, file.error() + ". The job goes on, unrecorded");
  } else {
    return error_of(file);
  }
  return {};
}

Result<Preparation> prepare(const Request& request, const Log& log) {
  // A descriptor that was closed stays closed for the job, and none of gpusol's files takes its number.
  for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;) {
    fd = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fd > STDERR_FILENO) ::close(fd);
  }
  auto parser = check_report_files(request).and_then([&] { return progress_parser_for(request); });
  if (!parser) return error_of(parser);
  auto job_socket = JobSocket::open();
  if (!job_socket) return error_of(job_socket);
  Preparation prepared{.feed = std::make_unique<JobFeed>(std::move(*parser), request.job.log),
                       .job_socket = std::move(*job_socket)};
  prepared.launch = {.command = request.words,
                     .variables = {{job_socket_variable, prepared.job_socket.address()}}};
  if (const auto opened = open_recording(request.output, log, prepared); !opened) return error_of(opened);
  if (const auto added = request.job.relays_output ? add_relays(prepared) : Result<>{}; !added)
    return error_of(added);
  return prepared;
}

// Feeds in the messages and the output that have come, and returns about how many lines that was. It takes
// only so many at once, so that a flood holds up no signal.
std::size_t take_in(Preparation& prepared) {
  constexpr std::size_t max = 64;
  std::size_t count = 0;
  for (; count < max; ++count) {
    const auto message = prepared.job_socket.receive();
    if (!message) break;
    prepared.feed->add_message(*message);
  }
  for (auto [stream, relay] : std::views::enumerate(prepared.relays)) {
    for (const std::size_t last = count + max; count < last; ++count) {
      const auto copy = relay.read();
      if (!copy) break;
      prepared.feed->add_output(stream, copy->bytes, copy->follows_a_loss);
      count += copy->bytes.size() / 256;
    }
  }
  return count;
}

// Waits for a signal, a message, or if `for_output` also for output.
void wait_for_news(const Preparation& prepared, int signals, bool for_output, int timeout_ms) {
  std::vector watched{pollfd{.fd = signals, .events = POLLIN},
                      pollfd{.fd = prepared.job_socket.socket(), .events = POLLIN}};
  for (const auto& relay : prepared.relays)
    watched.push_back({.fd = for_output ? relay.copies() : -1, .events = POLLIN});
  ::poll(watched.data(), watched.size(), timeout_ms);
}

JobEnd wait_for_end(ChildJob& job, Preparation& prepared) {
  std::optional<JobEnd> end;
  for (std::size_t taken = 0; !end; end = job.handle_signals()) {
    // Waking for each line costs more than reading it, so a trickle is left to gather.
    const bool is_trickle = taken > 0 && taken < 16;
    wait_for_news(prepared, job.signals(), !is_trickle, is_trickle ? 40 : -1);
    taken = take_in(prepared);
  }
  // A container or a Slurm step ends with this process, and would take undelivered output with it.
  std::ranges::for_each(prepared.relays, &OutputRelay::end_copies);
  const auto is_open = [](const OutputRelay& relay) { return relay.copies() >= 0; };
  for (take_in(prepared); std::ranges::any_of(prepared.relays, is_open) && !job.was_signalled_after_end();
       take_in(prepared)) {
    wait_for_news(prepared, job.signals(), true, -1);
    job.handle_signals();
  }
  return *end;
}

CommandResult<> print_report(const Request& request, RunSummary summary) {
  const Report report = report_for(request, std::move(summary), {});
  std::ignore = write_all(STDERR_FILENO, job_text(report, request.logs.zone.formatter()));
  return with_exit_code(ExitCode::RunFailed, write_report_files(request, report)).and_then([&] {
    return check_floors(request, report);
  });
}

}  // namespace

std::unexpected<Failure> cannot_run(const std::string& program, int error) {
  const bool is_absent = error == ENOENT || error == ENOTDIR;
  return fail(is_absent ? ExitCode::NoSuchCommand : ExitCode::CannotExecute, "cannot run {}: {}. Check {}",
              program, describe_errno(error),
              is_absent ? "its name and PATH" : "that it is a program that you may run");
}

CommandResult<> run_job(const Request& request, const Log& log) {
  auto prepared = with_exit_code(ExitCode::RunFailed, prepare(request, log));
  if (!prepared) return std::unexpected{prepared.error()};
  auto job = ChildJob::start(prepared->launch);
  if (!job) return cannot_run(request.words.front(), job.error());
  for (auto& relay : prepared->relays) relay.job_end() = {};

  allow_stop_requests();
  JobSampler sampler{request, log, *prepared->feed, prepared->recording ? &*prepared->recording : nullptr,
                     job->pid()};
  const JobEnd end = wait_for_end(*job, *prepared);
  RunSummary* summary = sampler.finish(end);
  job->release();
  const CommandResult<> reported =
      summary != nullptr ? print_report(request, std::move(*summary))
                         : fail(ExitCode::RunFailed,
                                "reading this machine hangs, so there is no summary. Look at dmesg "
                                "and the network file systems");
  if (end.exit_code == 0 && summary != nullptr) return reported;

  // The job's own failure comes first.
  if (!reported) log.write(LogLevel::Error, reported.error().message);
  die_as(end);
  ::_exit(end.exit_code != 0 ? end.exit_code : std::to_underlying(ExitCode::RunFailed));
}

}  // namespace gpusol
