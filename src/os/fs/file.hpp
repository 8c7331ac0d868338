#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpusol {

/// A value, or the errno of the call that failed.
template <class T>
using SystemResult = std::expected<T, int>;

/// "no such file or directory", to stand inside a sentence.
std::string describe_errno(int error);

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_{fd} {}
  Fd(Fd&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Two connected ends that keep the bounds of messages, and close on exec.
SystemResult<std::pair<Fd, Fd>> message_pair();

/// Opens for reading. A pipe in the file's place cannot block the call or a later read.
SystemResult<Fd> open_without_blocking(const std::string& path);

/// A file of the kind in /proc and /sys, cut off at `limit` bytes.
SystemResult<std::string> read_file(const std::string& path, std::size_t limit = 4U << 20U);

/// All of an open file, which must be a regular one of at most `limit` bytes.
SystemResult<std::string> read_regular_file(const Fd& file, std::size_t limit);

/// A file of short lines in /proc that is read again and again. It stays open, since finding it
/// costs more than reading it. Any other file, and any beyond a share of the descriptors that a
/// process may have, is opened each time.
class PolledFile {
 public:
  /// `path` is asked for only when the file is not open.
  SystemResult<std::string> read(const auto& path) {
    if (auto text = read_open_file()) return *std::move(text);
    return open_and_read(path());
  }

 private:
  std::optional<std::string> read_open_file();
  SystemResult<std::string> open_and_read(const std::string& path);

  Fd fd_;
};

/// The target of a symbolic link.
SystemResult<std::string> read_link(const std::string& path);

/// The names in a directory, in no order. Empty when it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

/// The paths that fit a shell pattern, sorted.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The shell pattern that only this path fits.
std::string literal_pattern(std::string_view path);

/// The absolute path with links followed, or nothing when there is no such file.
std::string real_path(const std::string& path);

/// The absolute path of the file that writing to `path` would reach, whether or not that exists yet.
std::string written_path(const std::string& path);

bool exists(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_same_file(const std::string& left, const std::string& right);
bool is_same_file(int left, int right);

/// Whether the file and every folder above it belong to root and are closed to other writers.
bool only_root_can_change(const std::string& path);

/// Makes the folders above the path, and takes the lock of the file `path`.lock, after any link, for as long
/// as the result lives. EWOULDBLOCK if another process has it.
SystemResult<Fd> lock_beside(const std::string& path);

SystemResult<void> write_all(int fd, std::string_view bytes);

}  // namespace gpusol
