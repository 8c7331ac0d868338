#include "store/earlier_recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "os/fs/input.hpp"
#include "store/recording.hpp"

namespace gpusol {
namespace {

// A kill can leave less than a frame, and a crash of the machine a file of zeros.
bool is_recording_or_its_remains(const std::string& path) {
  const auto stored = read_file(path, 64);
  if (!stored) return false;
  if (stored->find_first_not_of('\0') == std::string::npos) return true;
  constexpr std::string_view zstd_mark = "\x28\xb5\x2f\xfd";
  std::array<char, 4096> chunk;
  const auto size = Input::open(path).and_then([&](Input&& input) { return std::move(input).read(chunk); });
  const std::string_view start{chunk.data(), size.value_or(0)};
  if (start.empty() || zstd_mark.starts_with(*stored)) return zstd_mark.starts_with(stored->substr(0, 4));
  return starts_recording(start) || recording_mark.starts_with(start);
}

Fd create_exclusively(const std::string& path, mode_t mode) {
  return Fd{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
}

}  // namespace

Result<std::string> move_recording_aside(const std::string& path) {
  struct stat status{};
  if (path.ends_with(".gz") || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size == 0 || !is_recording_or_its_remains(path))
    return {};
  // A link stays, and goes on to lead to the latest run.
  const std::string file = read_link(path) ? written_path(path) : path;
  for (int number = 1;; ++number) {
    std::string aside = fmt::format("{}.{}", file, number);
    // The name is taken first, since NFS has no rename that refuses to replace a file.
    const Fd placeholder = create_exclusively(aside, S_IRUSR);
    if (!placeholder && errno == EEXIST) continue;
    if (placeholder && ::rename(file.c_str(), aside.c_str()) == 0) {
      create_exclusively(file, (status.st_mode & ACCESSPERMS) | S_IWUSR);
      return aside;
    }
    const int error = errno;
    if (placeholder) ::unlink(aside.c_str());
    return failure("cannot move the earlier recording {} aside: {}", path, describe_errno(error));
  }
}

}  // namespace gpusol
