#include "os/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/time.hpp"
#include "base/utf8.hpp"
#include "os/machine.hpp"

namespace gpusol {

Result<Log> Log::open(const std::string& path, LogLevel level) {
  Log log;
  log.level_ = level;
  if (path.empty()) return log;
  log.file_ = Fd{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
  if (!log.file_)
    return failure("cannot write to {}: {}. Choose another file for --log", path, describe_errno(errno));
  return log;
}

// A message that cannot be written is dropped: there is nowhere left to say so.
void Log::write(LogLevel level, std::string_view message) const {
  if (!shows(level)) return;
  const auto line = fmt::format("gpusol: {}\n", printable(message));
  if (file_) std::ignore = write_all(file_.get(), fmt::format("{} {}", to_rfc3339(wall_clock_now()), line));
  if (!file_ || level == LogLevel::Error) std::ignore = write_all(STDERR_FILENO, line);
}

}  // namespace gpusol
