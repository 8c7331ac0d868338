#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "platform/file.hpp"

namespace gpusol {

/// Lets one thread wake another that waits for descriptors.
class Bell {
 public:
  /// Readable from a ring until the next `silence`.
  [[nodiscard]] int fd() const { return event_.get(); }

  void ring() const { ::eventfd_write(fd(), 1); }

  /// Until it has rung, whatever signal or stop may come.
  void wait() const {
    for (pollfd watched{.fd = fd(), .events = POLLIN}; ::poll(&watched, 1, -1) < 0 && errno == EINTR;) {
    }
  }

  void silence() const {
    eventfd_t rings = 0;
    ::eventfd_read(fd(), &rings);
  }

 private:
  Fd event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace gpusol
