#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "os/fs/file.hpp"

namespace gpusol {

/// Lets one thread wake another that waits for descriptors.
class Wakeup {
 public:
  /// Readable from a ring until the next `silence`.
  [[nodiscard]] int fd() const { return event_.get(); }

  void notify() const { ::eventfd_write(fd(), 1); }

  /// Until it has rung, whatever signal or stop may come.
  void wait() const {
    for (pollfd watched{.fd = fd(), .events = POLLIN}; ::poll(&watched, 1, -1) < 0 && errno == EINTR;) {
    }
  }

  void reset() const {
    eventfd_t rings = 0;
    ::eventfd_read(fd(), &rings);
  }

 private:
  Fd event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace gpusol
