#pragma once

#include "os/fs/file.hpp"

namespace gpusol {

/// A TCP socket that a process listens on.
struct Listener {
  int descriptor;
  std::string identity;  ///< "socket:[812]", which is what the descriptor's link says.
  std::string address;   ///< That reaches it from inside its network namespace.
  int port;
};

/// `folder` is /proc/PID. A port comes once, by IPv4 if it has that.
SystemResult<std::vector<Listener>> listeners_of(const std::string& folder);

}  // namespace gpusol
