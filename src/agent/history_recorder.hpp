#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/settings.hpp"
#include "os/log.hpp"
#include "store/history_writer.hpp"

namespace gpusol {

/// Writes the history in a thread of its own, every few seconds. A disk that is full or slow costs only the
/// history.
class HistoryRecorder {
 public:
  /// It fails for a file that is not its own to write. Both arguments must outlive it.
  static Result<std::unique_ptr<HistoryRecorder>> open(const HistorySettings& settings, const Log& log);

  HistoryRecorder(const HistorySettings& settings, const Log& log) : settings_{&settings}, log_{&log} {}

  /// Without `waits_for_room`, it drops the frame when many are still to be written.
  void add(std::shared_ptr<const Frame> frame, bool waits_for_room);

  /// Returns once all that was added has been dealt with, or after a second.
  void flush();

  SourceStatus status();

 private:
  using Frames = std::vector<std::shared_ptr<const Frame>>;

  std::expected<void, HistoryFault> prepare();
  void write(const Frames& frames);
  void report(std::string_view cause);
  void run(const std::stop_token& stop);

  const HistorySettings* settings_;
  const Log* log_;
  Fd lock_;
  std::optional<HistoryWriter> writer_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Frames waiting_;
  bool is_writing_ = false, is_flush_wanted_ = false;
  std::string problem_;
  std::jthread thread_;
};

}  // namespace gpusol
