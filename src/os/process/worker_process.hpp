#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "os/fs/file.hpp"
#include "os/stop.hpp"

// A worker is this program started again, to do what may hang or crash. Both ends are one program,
// so messages are plain structs.
namespace gpusol {

template <std::size_t Size>
struct FixedText {
  std::array<char, Size> bytes{};

  void assign(std::string_view text) {
    bytes = {};
    text.copy(bytes.data(), Size - 1);
  }
  /// Safe even when a driver left no terminator.
  [[nodiscard]] std::string_view view() const { return {bytes.data(), ::strnlen(bytes.data(), Size)}; }
};

template <class T>
concept Message = std::is_trivially_copyable_v<T>;

/// One end of a socket that keeps message boundaries.
class Channel {
 public:
  Channel(int socket, bool may_block) : socket_{socket}, may_block_{may_block} {}

  template <Message T>
  void send(const T& message, std::size_t size = sizeof(T)) const {
    send_bytes(&message, size);
  }

  /// The size of the message, which is 0 once the other end has gone. Nothing at the deadline.
  [[nodiscard]] std::optional<std::size_t> receive(Message auto& message, Deadline deadline) const {
    return receive_bytes(&message, sizeof message, deadline);
  }

 private:
  void send_bytes(const void* bytes, std::size_t size) const;
  std::optional<std::size_t> receive_bytes(void* bytes, std::size_t room, Deadline deadline) const;

  int socket_;
  bool may_block_;
};

/// A worker's first argument, which is not for users, and its main function, given the others.
struct WorkerEntry {
  std::string_view command;
  std::size_t argument_count;
  void (*main)(std::span<const std::string> arguments, Channel parent);
};

/// The parent's handle. The worker has no terminal, no standard streams and a session of its own.
class WorkerProcess {
 public:
  static Result<std::unique_ptr<WorkerProcess>> start(const WorkerEntry& entry,
                                                      std::vector<std::string> arguments);

  WorkerProcess(pid_t pid, Fd socket) : pid_{pid}, socket_{std::move(socket)} {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { stop(); }

  /// Sending never waits: a worker that reads nothing misses messages.
  [[nodiscard]] Channel channel() const { return {socket_.get(), false}; }

  /// Hangs up, and gives the worker until the deadline to tidy up and end.
  void dismiss(Deadline deadline);

  /// Kills the worker, and returns the signal or exit code that ended it, in words. It waits only
  /// briefly: a process stuck inside a driver cannot die.
  std::string stop();

  /// The worker's side. It dies with its parent, and leaves no core file when a library crashes.
  [[noreturn]] static void run(const WorkerEntry& entry, std::span<const std::string_view> arguments);

 private:
  std::optional<std::string> wait_for_end(Deadline deadline);

  pid_t pid_;
  Fd socket_;
};

}  // namespace gpusol
