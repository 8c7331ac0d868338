#include "os/descriptors.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <vector>

namespace gpusol {

void reserve_standard_descriptors() {
  for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;) {
    fd = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fd > STDERR_FILENO) ::close(fd);
  }
}

bool is_inherited(int fd) { return ::fcntl(fd, F_GETFD) == 0; }

void wait_until_readable(std::span<const int> fds, int timeout_ms) {
  std::vector<pollfd> watched;
  watched.reserve(fds.size());
  for (const int fd : fds) watched.push_back({.fd = fd, .events = POLLIN});
  ::poll(watched.data(), watched.size(), timeout_ms);
}

}  // namespace gpusol
