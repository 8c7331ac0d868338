#include "commands/common/log.hpp"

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

void Log::write(const Notices& notices) const {
  for (const auto& note : notices.notes) write(LogLevel::Info, note.message);
  for (const auto& warning : notices.warnings) {
    write(LogLevel::Warning,
          fmt::format("left out of {}: {} × {}", warning.source, warning.count, warning.message));
  }
}

void SourceLog::note(const Frame& frame) {
  auto& earlier = sources_[frame.node];
  if (earlier == frame.sources) return;
  for (const auto& source : frame.sources) {
    const auto before = std::ranges::find(earlier, source.name, &SourceStatus::name);
    const bool known = before != earlier.end();
    if (source.is_fault() && (!known || *before != source)) log_->write(LogLevel::Warning, source.detail);
    if (source.ok && known && !before->ok) log_->write(LogLevel::Info, source.name + " works again");
  }
  earlier = frame.sources;
}

}  // namespace gpusol
