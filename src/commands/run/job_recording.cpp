#include "commands/run/job_recording.hpp"

#include "store/earlier_recording.hpp"
#include "store/recording.hpp"

namespace gpusol {

Result<std::optional<Output>> open_job_recording(const std::string& path, const Log& log) {
  if (path.empty()) return std::nullopt;
  const auto moved = move_recording_aside(path);
  if (moved && !moved->empty())
    log.write(LogLevel::Info, fmt::format("the earlier recording of that name is now {}", *moved));
  auto file = open_to_append(path, recording_mark);
  if (file) {
    if (!moved) log.write(LogLevel::Warning, moved.error() + ". This run is added to it");
    return std::move(file->output);
  }
  if (moved && !file.error().contains(describe_errno(ENOSPC)) &&
      !file.error().contains(describe_errno(EDQUOT)))
    return error_of(file);
  log.write(LogLevel::Warning, (moved ? file.error() : moved.error()) + ". The job goes on, unrecorded");
  return std::nullopt;
}

}  // namespace gpusol
