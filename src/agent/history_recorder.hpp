#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "commands/common/log.hpp"
#include "commands/common/request.hpp"
#include "store/history_writer.hpp"

namespace gpusol {

/// Writes the history in a thread of its own, every few seconds. A disk that is full or slow costs only the
/// history.
class HistoryRecorder {
 public:
  /// It fails for a file that is not its own to write. Both arguments must outlive it.
  static Result<std::unique_ptr<HistoryRecorder>> open(const ServeOptions& options, const Log& log);

  HistoryRecorder(const ServeOptions& options, const Log& log) : options_{&options}, log_{&log} {}

  /// Unless it `waits` for room, it drops the frame when many are still to be written.
  void add(std::shared_ptr<const Frame> frame, bool waits);

  /// Returns once all that was added has been dealt with, or after a second.
  void flush();

  SourceStatus status();

 private:
  using Frames = std::vector<std::shared_ptr<const Frame>>;

  std::expected<void, HistoryFault> prepare();
  void write(const Frames& frames);
  void report(std::string_view cause);
  void run(const std::stop_token& stop);

  const ServeOptions* options_;
  const Log* log_;
  Fd lock_;
  std::optional<HistoryWriter> writer_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Frames waiting_;
  bool is_writing_ = false, is_hurried_ = false;
  std::string problem_;
  std::jthread thread_;
};

}  // namespace gpusol
