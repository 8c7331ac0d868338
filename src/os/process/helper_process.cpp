#include "os/process/helper_process.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

Result<pid_t> fork_helper(const char* name, std::initializer_list<int> keep,
                          const std::function<void()>& body) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid == 0) {
    ::prctl(PR_SET_NAME, name);
    for (const auto& entry : list_directory("/proc/self/fd")) {
      if (const int fd = to_integer(entry).value_or(-1); !std::ranges::contains(keep, fd)) ::close(fd);
    }
    body();
    ::_exit(0);
  }
  const int error = errno;
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) return failure("cannot start a process: {}", describe_errno(error));
  return pid;
}

}  // namespace gpusol
