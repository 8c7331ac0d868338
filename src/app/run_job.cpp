#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <ranges>

#include "app/commands.hpp"
#include "app/job_watch.hpp"
#include "platform/relay.hpp"
#include "sources/job/inbox.hpp"
#include "store/recording.hpp"
#include "views/text/pages.hpp"

namespace gpusol {
namespace {

/// All that is set up before the job starts, so that a mistake in the options costs no run.
struct Preparation {
  std::unique_ptr<JobFeed> feed;
  Inbox inbox;
  std::optional<Output> recording;
  std::vector<Relay> relays;
  ChildJob::Launch launch;
};

Result<> add_relays(Preparation& prepared) {
  const auto relay = [&](int target, int& job_end) -> Result<> {
    if (::fcntl(target, F_GETFD) != 0) return {};  // It was closed, and stays so for the job.
    return Relay::start(target).transform(
        [&](Relay started) { job_end = prepared.relays.emplace_back(std::move(started)).job_end().get(); });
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
  auto inbox = Inbox::open();
  if (!inbox) return error_of(inbox);
  Preparation prepared{.feed = std::make_unique<JobFeed>(std::move(*parser), request.job.log),
                       .inbox = std::move(*inbox)};
  prepared.launch = {.command = request.words, .variables = {{inbox_variable, prepared.inbox.address()}}};
  if (const auto opened = open_recording(request.output, log, prepared); !opened) return error_of(opened);
  if (const auto added = request.job.relays_output ? add_relays(prepared) : Result<>{}; !added)
    return error_of(added);
  return prepared;
}

// Feeds in the messages and the output that have come, and returns about how many lines that was. It takes
// only so many at once, so that a flood holds up no signal.
std::size_t take_in(Preparation& prepared) {
  constexpr std::size_t most = 64;
  std::size_t count = 0;
  for (; count < most; ++count) {
    const auto message = prepared.inbox.receive();
    if (!message) break;
    prepared.feed->add_message(*message);
  }
  for (auto [stream, relay] : std::views::enumerate(prepared.relays)) {
    for (const std::size_t last = count + most; count < last; ++count) {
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
                      pollfd{.fd = prepared.inbox.socket(), .events = POLLIN}};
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
  std::ranges::for_each(prepared.relays, &Relay::end_copies);
  const auto is_open = [](const Relay& relay) { return relay.copies() >= 0; };
  for (take_in(prepared); std::ranges::any_of(prepared.relays, is_open) && !job.was_signalled_after_end();
       take_in(prepared)) {
    wait_for_news(prepared, job.signals(), true, -1);
    job.handle_signals();
  }
  return *end;
}

Outcome<> conclude(const Request& request, Conclusion& conclusion) {
  conclusion.draw(request);
  std::ignore = write_all(STDERR_FILENO, job_text(conclusion.summary, conclusion.appraisal,
                                                  conclusion.remarks, request.logs.zone.formatter()));
  return blame(ExitCode::RunFailed, write_report_files(request, conclusion)).and_then([&] {
    return check_floors(request, conclusion.appraisal);
  });
}

}  // namespace

std::unexpected<Failure> cannot_run(const std::string& program, int error) {
  const bool is_absent = error == ENOENT || error == ENOTDIR;
  return fail(is_absent ? ExitCode::NoSuchCommand : ExitCode::CannotExecute, "cannot run {}: {}. Check {}",
              program, describe_errno(error),
              is_absent ? "its name and PATH" : "that it is a program that you may run");
}

Outcome<> run_job(const Request& request, const Log& log) {
  auto prepared = blame(ExitCode::RunFailed, prepare(request, log));
  if (!prepared) return std::unexpected{prepared.error()};
  auto job = ChildJob::start(prepared->launch);
  if (!job) return cannot_run(request.words.front(), job.error());
  for (auto& relay : prepared->relays) relay.job_end() = {};

  allow_stop_requests();
  JobWatch watch{request, log, *prepared->feed, prepared->recording ? &*prepared->recording : nullptr,
                 job->pid()};
  const JobEnd end = wait_for_end(*job, *prepared);
  Conclusion* conclusion = watch.finish(end);
  job->release();
  const Outcome<> concluded = conclusion != nullptr
                                  ? conclude(request, *conclusion)
                                  : fail(ExitCode::RunFailed,
                                         "reading this machine hangs, so there is no summary. Look at dmesg "
                                         "and the network file systems");
  if (end.exit_code == 0 && conclusion != nullptr) return concluded;

  // The job's own failure comes first.
  if (!concluded) log.write(LogLevel::Error, concluded.error().message);
  die_as(end);
  ::_exit(end.exit_code != 0 ? end.exit_code : std::to_underlying(ExitCode::RunFailed));
}

}  // namespace gpusol
