#include "sources/live/job/job_log.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "os/fs/file.hpp"
#include "os/fs/input.hpp"

namespace gpusol {
namespace {

constexpr off_t tail_size = 256;
constexpr off_t max_at_once = 4 << 20;

std::string bytes_at(const Fd& file, off_t from, off_t to) {
  std::string bytes(to - from, '\0');
  bytes.resize(std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), bytes.size(), from)));
  return bytes;
}

std::string tail_before(const Fd& file, off_t offset) {
  return bytes_at(file, std::max<off_t>(0, offset - tail_size), offset);
}

}  // namespace

FollowedFile::FollowedFile(std::string path) : path_{std::move(path)} {
  const auto file = open_without_blocking(path_);
  struct stat status{};
  if (!file || ::fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  inode_ = status.st_ino;
  offset_ = status.st_size;
  tail_ = tail_before(*file, offset_);
  if (!tail_.empty() && !tail_.ends_with('\n')) lines_.spoil();
}

void FollowedFile::read(const std::function<void(std::string_view)>& use_line) {
  // It is opened each time, since NFS shows another machine's writes only then.
  const auto file = open_without_blocking(path_);
  struct stat status{};
  if (!file || ::fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (status.st_ino != inode_ || tail_before(*file, offset_) != tail_) {
    inode_ = status.st_ino;
    offset_ = 0;
    lines_ = {};
  }
  const std::string added =
      bytes_at(*file, offset_, std::clamp(status.st_size, offset_, offset_ + max_at_once));
  offset_ += std::ssize(added);
  tail_ = tail_before(*file, offset_);
  lines_.add(added, use_line);
}

void FollowedFile::read_heading(const std::function<void(std::string_view)>& use_line) const {
  LineBuffer{}.add(read_file(path_, std::min<off_t>(offset_, 256 << 10)).value_or(""), use_line);
}

Result<> read_job_log(const std::string& path, const std::function<void(std::string_view)>& use_line) {
  auto input = Input::open(path);
  LineBuffer lines;
  std::array<char, 64U << 10U> chunk;
  for (;;) {
    const auto size = input.and_then([&](Input& open) { return open.read(chunk); });
    if (!size) return failure("cannot read {}: {}", path, size.error());
    if (*size == 0) break;
    lines.add({chunk.data(), *size}, use_line);
  }
  lines.finish(use_line);
  return {};
}

std::optional<Time> last_written_at(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Time{std::chrono::seconds{status.st_mtime}};
}

}  // namespace gpusol
