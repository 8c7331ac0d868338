#include "agent/local_socket.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace gpusol {

Result<LocalSocket> open_local_socket(const std::string& path) {
  // Other users must be able to reach it.
  const mode_t mask = ::umask(022);
  auto lock = lock_beside(path);
  ::umask(mask);
  if (!lock)
    return failure("{}", lock.error() == EWOULDBLOCK ? "another agent has it" : describe_errno(lock.error()));
  auto socket = listen_on_path(path);
  if (!socket) return error_of(socket);
  return LocalSocket{std::move(*lock), std::move(*socket)};
}

void remove_local_socket(const std::string& path) { ::unlink(path.c_str()); }

}  // namespace gpusol
