#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "platform/file.hpp"
#include "platform/result.hpp"

namespace gpusol {

/// This program started again, to do what may hang or crash. The two share a socket that keeps
/// message boundaries. The worker has no terminal, no standard streams and a session of its own.
class WorkerProcess {
 public:
  /// The worker's end of the socket.
  static constexpr int worker_fd = 3;

  static Result<std::unique_ptr<WorkerProcess>> start(std::vector<std::string> arguments);

  WorkerProcess(pid_t pid, Fd socket) : pid_{pid}, socket_{std::move(socket)} {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { stop(); }

  [[nodiscard]] int socket() const { return socket_.get(); }

  /// Kills the worker, and returns the signal or exit code that ended it, in words. It waits only
  /// briefly: a process stuck inside a driver cannot die.
  std::string stop();

  /// Called by the worker: it dies with its parent, and leaves no core file when a library crashes.
  static void become_worker();

 private:
  pid_t pid_;
  Fd socket_;
};

}  // namespace gpusol
