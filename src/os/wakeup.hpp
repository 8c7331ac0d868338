#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "os/fs/file.hpp"

namespace gpusol {

/// Lets one thread wake another that waits for descriptors.
class Wakeup {
 public:
  /// Readable from a `notify` until the next `reset`.
  [[nodiscard]] int fd() const { return event_.get(); }

  void notify() const { ::eventfd_write(fd(), 1); }

  /// Waits for a `notify`, whatever signal or stop may come.
  void wait() const {
    for (pollfd watched{.fd = fd(), .events = POLLIN}; ::poll(&watched, 1, -1) < 0 && errno == EINTR;) {
    }
  }

  void reset() const {
    eventfd_t count = 0;
    ::eventfd_read(fd(), &count);
  }

 private:
  Fd event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace gpusol
