#include "os/process/child_job.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "os/process/helper_process.hpp"
#include "os/process/worker_process.hpp"

#include "os/signal_set.hpp"

namespace gpusol {
namespace {

constexpr std::array forwarded{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

sighandler_t inherited_file_size_action = SIG_DFL;

// A signal does not say whether it was sent to one process or to many. So a bystander in the same
// group is asked whether it got it too; then the job has it already. Slurm signals each process in
// turn, hence the short wait.
void bear_witness(Channel asker) {
  for (int signal = 0; asker.receive(signal, Deadline::max()) > 0U;) {
    const sigset_t one = set_of(std::array{signal});
    const timespec timeout{.tv_nsec = 20'000'000};
    asker.send(::sigtimedwait(&one, nullptr, &timeout) == signal);
  }
}

Fd start_witness() {
  auto pair = message_pair();
  if (!pair) return {};
  auto& [ours, theirs] = *pair;
  return fork_helper("job-witness", {theirs.get()}, [&] { bear_witness({theirs.get(), true}); })
             ? std::move(ours)
             : Fd{};
}

[[noreturn]] void become(const ChildJob::Launch& launch, const sigset_t& mask, sighandler_t child_action,
                         int errors) {
  if (launch.output >= 0) ::dup2(launch.output, STDOUT_FILENO);
  if (launch.error >= 0) ::dup2(launch.error, STDERR_FILENO);
  for (const auto& [name, value] : launch.variables) ::setenv(name.c_str(), value.c_str(), 1);
  std::ignore = std::signal(SIGCHLD, child_action);
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  const int error = execute(launch.command);
  std::ignore = ::write(errors, &error, sizeof error);
  ::_exit(127);
}

}  // namespace

int execute(std::vector<std::string> command) {
  std::ignore = std::signal(SIGXFSZ, inherited_file_size_action);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  ::execvp(words.front(), words.data());
  return errno;
}

void survive_file_size_limit() { inherited_file_size_action = std::signal(SIGXFSZ, SIG_IGN); }

SystemResult<ChildJob> ChildJob::start(const Launch& launch) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return std::unexpected{errno};
  const Fd errors{pipe[0]};
  Fd errors_of_child{pipe[1]};

  sigset_t handled = set_of(forwarded);
  ::sigaddset(&handled, SIGCHLD);
  sigset_t inherited_mask;
  ::sigprocmask(SIG_BLOCK, &handled, &inherited_mask);
  // Where SIGCHLD is ignored, the job's status would be thrown away.
  const auto inherited_child_action = std::signal(SIGCHLD, SIG_DFL);
  ChildJob job;
  job.signals_ = Fd{::signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)};
  job.pid_ = job.signals_ ? ::fork() : -1;
  if (job.pid_ < 0) return std::unexpected{errno};
  if (job.pid_ == 0) become(launch, inherited_mask, inherited_child_action, errors_of_child.get());

  errors_of_child = {};
  if (int error = 0; ::read(errors.get(), &error, sizeof error) == sizeof error) {
    job.release();
    return std::unexpected{error};
  }
  job.witness_ = start_witness();
  // A summary that nobody reads must not change the exit code.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return job;
}

bool ChildJob::went_to_the_group(int signal) const {
  const Channel witness{witness_.get(), false};
  witness.send(signal);
  bool got_it = false;
  return witness_ && witness.receive(got_it, steady_now() + std::chrono::seconds{1}) == sizeof got_it &&
         got_it;
}

std::optional<JobEnd> ChildJob::handle_signals() {
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    signalled_after_end_ = signalled_after_end_ || (ended_ && signal != SIGCHLD);
    if (signal != SIGCHLD && (!went_to_the_group(signal) || ::getpgid(pid_) != ::getpgrp()))
      ::kill(pid_, signal);
  }
  siginfo_t end{};
  if (::waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != pid_)
    return std::nullopt;
  ended_ = true;
  return end.si_code == CLD_EXITED ? JobEnd{end.si_status} : JobEnd{128 + end.si_status, end.si_status};
}

void ChildJob::release() {
  ::waitpid(pid_, nullptr, 0);
  witness_ = {};
  // What is pending was meant for the job.
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) > 0;) {
  }
  const sigset_t handled = set_of(forwarded);
  ::pthread_sigmask(SIG_UNBLOCK, &handled, nullptr);
}

void die_as(const JobEnd& end) {
  if (!end.signal) return;
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
  std::ignore = std::signal(*end.signal, SIG_DFL);
  const sigset_t one = set_of(std::array{*end.signal});
  ::pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  std::ignore = std::raise(*end.signal);
}

}  // namespace gpusol
