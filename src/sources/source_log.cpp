#include "sources/source_log.hpp"

#include <algorithm>

namespace gpusol {

void log_notices(const Log& log, const Notices& notices) {
  for (const auto& note : notices.notes) log.write(LogLevel::Info, note.message);
  for (const auto& warning : notices.warnings) {
    log.write(LogLevel::Warning,
              fmt::format("left out of {}: {} × {}", warning.source, warning.count, warning.message));
  }
}

void SourceStatusLog::log_changes(const Frame& frame) {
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
