#pragma once

#include <sys/types.h>

#include "os/fs/file.hpp"

namespace gpusol {

/// What another process sees. It stays with that process, whoever gets its PID later. Only for a worker,
/// since it changes the whole process's network and, for a moment, its rights.
class ProcessView {
 public:
  /// `folder` is /proc/PID.
  static SystemResult<ProcessView> open(const std::string& folder);

  /// One of its files in /proc.
  [[nodiscard]] std::string describe(const char* file) const;

  /// What one of its descriptors is, such as "socket:[812]". Empty if it has none of that number.
  [[nodiscard]] std::string descriptor(int number) const;

  [[nodiscard]] uid_t user() const { return user_; }

  /// Reads a regular file inside its root, from its working folder, with its user's rights.
  [[nodiscard]] SystemResult<std::string> read(const std::string& path, std::size_t limit) const;

  /// Connections that are made from now on start in its network namespace.
  [[nodiscard]] SystemResult<void> join_network() const;

 private:
  static SystemResult<Fd> open_inside(const Fd& root, std::string path);

  Fd folder_;
  uid_t user_ = 0;
  gid_t group_ = 0;
  std::vector<gid_t> groups_;
};

}  // namespace gpusol
