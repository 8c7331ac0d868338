#include "os/process/worker_process.hpp"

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
#include <mutex>
#include <utility>

#include "base/strings.hpp"

namespace gpusol {

namespace {

constexpr int worker_fd = 3;

// A worker that is inside a driver can take any time to die. Each is reaped when a later one is stopped.
void reap_later(pid_t pid) {
  static std::mutex mutex;
  static std::vector<pid_t> dying;
  const std::scoped_lock lock{mutex};
  if (pid != 0) dying.push_back(pid);
  std::erase_if(dying, [](pid_t other) { return ::waitpid(other, nullptr, WNOHANG) != 0; });
}

}  // namespace

void Channel::send_bytes(const void* bytes, std::size_t size) const {
  while (::send(socket_, bytes, size, MSG_NOSIGNAL | (may_block_ ? 0 : MSG_DONTWAIT)) < 0 && errno == EINTR) {
  }
}

std::optional<std::size_t> Channel::receive_bytes(void* bytes, std::size_t room, Deadline deadline) const {
  // A parent reads a message for each GPU, and all but the first are mostly there already.
  if (const auto size = may_block_ ? -1 : ::recv(socket_, bytes, room, MSG_DONTWAIT); size > 0) return size;
  // Of several threads that wait in recv, a message wakes only one. It would wake all that poll.
  const int flags = may_block_ && deadline == Deadline::max() ? 0 : MSG_DONTWAIT;
  if (flags != 0 && !wait_for_input(socket_, deadline)) return std::nullopt;
  auto size = ::recv(socket_, bytes, room, flags);
  while (size < 0 && errno == EINTR) size = ::recv(socket_, bytes, room, flags);
  // An end that went with a message unread resets the socket. Its last words come after that error.
  if (size < 0 && errno == ECONNRESET) size = ::recv(socket_, bytes, room, MSG_DONTWAIT);
  return std::max<ssize_t>(size, 0);
}

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(const WorkerEntry& entry,
                                                            std::vector<std::string> arguments) {
  auto ends = message_pair();
  if (!ends) return failure("cannot make a socket: {}", describe_errno(ends.error()));
  auto& [ours, first_copy] = *ends;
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

  arguments.insert(arguments.begin(), {"gpusol", std::string{entry.command}});
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failure("cannot start a child process: {}", describe_errno(error));
  return std::make_unique<WorkerProcess>(pid, std::move(ours));
}

std::optional<std::string> WorkerProcess::wait_for_end(Deadline deadline) {
  for (; pid_ != 0 && steady_now() < deadline; ::usleep(1000)) {
    int status = 0;
    const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
    if (ended == 0) continue;
    pid_ = 0;
    if (ended < 0) break;
    return WIFSIGNALED(status) ? lower_case(::strsignal(WTERMSIG(status)))
                               : fmt::format("exit code {}", WEXITSTATUS(status));
  }
  return std::nullopt;
}

void WorkerProcess::dismiss(Deadline deadline) {
  socket_ = {};
  wait_for_end(deadline);
}

std::string WorkerProcess::stop() {
  if (pid_ != 0) ::kill(pid_, SIGKILL);
  auto cause = wait_for_end(steady_now() + std::chrono::milliseconds{200});
  reap_later(std::exchange(pid_, 0));
  return std::move(cause).value_or("cause unknown");
}

void WorkerProcess::run(const WorkerEntry& entry, std::span<const std::string_view> arguments) {
  if (arguments.size() != entry.argument_count) ::_exit(2);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "gpusol-worker");
  sigset_t no_signals;
  ::sigemptyset(&no_signals);
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
  entry.main(std::vector<std::string>(arguments.begin(), arguments.end()), {worker_fd, true});
  ::_exit(0);  // Threads may be inside a driver, and its exit handlers could wait for them.
}

}  // namespace gpusol
