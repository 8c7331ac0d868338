#include "os/fs/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <filesystem>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "base/strings.hpp"

namespace gpusol {

std::string describe_errno(int error) {
  std::string message = std::generic_category().message(error);
  message.front() = to_lower(message.front());
  return message;
}

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

SystemResult<Fd> open_without_blocking(const std::string& path) {
  Fd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  if (!fd) return std::unexpected{errno};
  return fd;
}

namespace {

SystemResult<std::string> read_up_to(const Fd& fd, std::size_t limit) {
  std::string text;
  std::array<char, 8192> chunk;
  while (text.size() < limit) {
    const auto size = ::read(fd.get(), chunk.data(), std::min(chunk.size(), limit - text.size()));
    if (size == 0) break;
    if (size > 0) {
      text.append(chunk.data(), size);
    } else if (errno != EINTR) {
      return std::unexpected{errno};
    }
  }
  return text;
}

bool have_same_inode(const auto& look, auto left, auto right) {
  struct stat first{};
  struct stat second{};
  return look(left, &first) == 0 && look(right, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

SystemResult<std::string> read_file(const std::string& path, std::size_t limit) {
  return open_without_blocking(path).and_then([limit](const Fd& fd) { return read_up_to(fd, limit); });
}

SystemResult<std::string> read_regular_file(const Fd& file, std::size_t limit) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::unexpected{EINVAL};
  if (std::cmp_greater(status.st_size, limit)) return std::unexpected{EFBIG};
  return read_up_to(file, limit);
}

std::optional<std::string> PolledFile::read_open_file() {
  if (!fd_) return std::nullopt;
  std::string text;
  std::array<char, 8192> chunk;
  for (;;) {
    const auto size = ::pread(fd_.get(), chunk.data(), chunk.size(), std::ssize(text));
    if (size < 0) break;
    text.append(chunk.data(), size);
    // /proc fills at least a page with whole lines, so much less than that is the end.
    if (size < 2048) return text;
  }
  fd_ = {};
  return std::nullopt;
}

SystemResult<std::string> PolledFile::open_and_read(const std::string& path) {
  // Descriptors are numbered from the lowest free one, so the number tells how many are in use.
  static const auto max_descriptors = std::min(::sysconf(_SC_OPEN_MAX) / 2, 4096L);
  auto fd = open_without_blocking(path);
  if (!fd) return std::unexpected{fd.error()};
  struct statfs file_system{};
  if (fd->get() < max_descriptors && ::fstatfs(fd->get(), &file_system) == 0 &&
      file_system.f_type == PROC_SUPER_MAGIC) {
    fd_ = std::move(*fd);
  }
  if (auto text = read_open_file()) return *std::move(text);
  return read_file(path);
}

SystemResult<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const auto size = ::readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return std::unexpected{errno};
  return std::string(target.data(), size);
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, decltype([](DIR* open) { ::closedir(open); })> directory{
      ::opendir(path.c_str())};
  if (!directory) return names;
  while (const auto* entry = ::readdir(directory.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

std::string literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char c : path) pattern.append(std::string_view{"*?[\\"}.contains(c) ? "\\" : "") += c;
  return pattern;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_same_file(const std::string& left, const std::string& right) {
  return have_same_inode(::stat, left.c_str(), right.c_str());
}

bool is_same_file(int left, int right) { return have_same_inode(::fstat, left, right); }

SystemResult<std::pair<Fd, Fd>> message_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return std::unexpected{errno};
  return std::pair{Fd{ends[0]}, Fd{ends[1]}};
}

bool only_root_can_change(const std::string& path) {
  std::string part = real_path(path);
  if (part.empty()) return false;
  for (; !part.empty(); part.resize(part.rfind('/'))) {
    struct stat status{};
    if (::stat(part.c_str(), &status) != 0 || status.st_uid != 0) return false;
    const bool others_write =
        (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0);
    // In a sticky folder such as /tmp, others cannot replace what root owns.
    const bool sticky_folder = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    if (others_write && !sticky_folder) return false;
  }
  return true;
}

std::string written_path(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr int max_links = 40;  // As in Linux.
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  // weakly_canonical does not follow a link to a file that is not there yet.
  for (int count = 0; count < max_links && fs::is_symlink(target, error); ++count)
    target = target.parent_path() / fs::read_symlink(target, error);
  const fs::path canonical = fs::weakly_canonical(target, error);
  return error ? target : canonical;
}

SystemResult<Fd> lock_beside(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::absolute(path, error).parent_path(), error);
  if (error) return std::unexpected{error.value()};
  // Whoever can open it can hold it.
  Fd lock{::open((written_path(path) + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!lock || ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return std::unexpected{errno};
  return lock;
}

SystemResult<void> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = ::write(fd, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (errno != EINTR) {
      return std::unexpected{errno};
    }
  }
  return {};
}

}  // namespace gpusol
