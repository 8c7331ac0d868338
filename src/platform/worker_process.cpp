#include "platform/worker_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "platform/strings.hpp"

namespace gpusol {

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(std::vector<std::string> arguments) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return failure("cannot make a socket: {}", describe_errno(errno));
  }
  Fd ours{ends[0]};
  const Fd first_copy{ends[1]};
  // Duplicating a descriptor onto itself would leave it marked to close.
  const Fd theirs{::fcntl(first_copy.get(), F_DUPFD_CLOEXEC, worker_fd + 1)};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), worker_fd);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  arguments.insert(arguments.begin(), "gpusol");
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failure("cannot start a child process: {}", describe_errno(error));
  return std::make_unique<WorkerProcess>(pid, std::move(ours));
}

std::string WorkerProcess::stop() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid == 0) return {};
  ::kill(pid, SIGKILL);
  for (int attempt = 0; attempt < 200; ++attempt) {
    int status = 0;
    const pid_t ended = ::waitpid(pid, &status, WNOHANG);
    if (ended < 0) break;
    if (ended == pid) {
      return WIFSIGNALED(status) ? lower_case(::strsignal(WTERMSIG(status)))
                                 : fmt::format("exit code {}", WEXITSTATUS(status));
    }
    ::usleep(1000);
  }
  return "cause unknown";
}

void WorkerProcess::become_worker() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "gpusol-worker");
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
}

}  // namespace gpusol
