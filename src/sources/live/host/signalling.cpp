#include "sources/live/host/signalling.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "os/fs/file.hpp"
#include "sources/live/host/process_table.hpp"

namespace gpusol {
namespace {

// The same on every architecture. Headers as old as glibc 2.28's lack it.
constexpr long pidfd_send_signal = 424;

}  // namespace

Result<> signal_process(const std::string& procfs, const Process& process, int signal) {
  // The open folder stands for whichever process had the PID at that moment. If the PID is the
  // wanted one's even after that, then so is the folder.
  const std::string path = fmt::format("{}/{}", procfs, process.pid);
  const auto folder = open_without_blocking(path);
  const auto stat = parse_process_stat(read_file(path + "/stat").value_or(""));
  if (!folder || !stat || stat->start_ticks != process.start_ticks)
    return failure("Process {} has ended, so nothing was sent", process.pid);
  if (::syscall(pidfd_send_signal, folder->get(), signal, nullptr, 0) == 0) return {};
  const int error = errno;
  if (error == ENOSYS) return failure("Before Linux 5.1, a reused PID cannot be ruled out. Use `kill`");
  return failure("Cannot signal process {}: {}{}", process.pid, describe_errno(error),
                 error == EPERM ? ". Only its owner or root can" : "");
}

}  // namespace gpusol
