#include "sources/live/capture/trace_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include <filesystem>
#include "base/time.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {

std::unexpected<std::string> TraceFolder::cannot_make(int error) const {
  return failure("no folder can be made in {}: {}. Name another place with --profile-dir",
                 parent_ == "." ? "the current folder" : parent_, describe_errno(error));
}

Result<> TraceFolder::check() const {
  std::error_code error;
  std::filesystem::create_directories(parent_, error);
  if (error) return cannot_make(error.value());
  if (::access(parent_.c_str(), W_OK | X_OK) != 0) return cannot_make(errno);
  return {};
}

Result<std::string> TraceFolder::make() {
  if (!path_.empty()) return path_;
  std::string path = fmt::format("{}/gpusol-trace-{:.10}-XXXXXX", parent_, to_rfc3339(wall_clock_now()));
  if (::mkdtemp(path.data()) == nullptr) return cannot_make(errno);
  path_ = real_path(path);
  return path_;
}

void TraceFolder::keep_only(const std::vector<std::string>& files) const {
  if (path_.empty()) return;
  for (const std::string& name : list_directory(path_)) {
    if (const std::string file = path_ + '/' + name; !std::ranges::contains(files, file))
      ::unlink(file.c_str());
  }
  ::rmdir(path_.c_str());
}

}  // namespace gpusol
