#pragma once

#include <string>

#include "base/result.hpp"
#include "os/fs/file.hpp"
#include "os/net/socket.hpp"

namespace gpusol {

/// The Unix socket, which is this agent's for as long as it has the lock.
struct LocalSocket {
  Fd lock;
  ListeningSocket socket;
};

Result<LocalSocket> open_local_socket(const std::string& path);

/// Only for the holder of the lock.
void remove_local_socket(const std::string& path);

}  // namespace gpusol
