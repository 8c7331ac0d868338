#include "agent/history_recorder.hpp"

#include <utility>

namespace gpusol {
namespace {

// With the frame that is being taken, this is the most that a kill can lose.
constexpr std::chrono::seconds commit_period{7};
constexpr std::size_t batch_size = 64, max_waiting = 2 * batch_size;

}  // namespace

Result<std::unique_ptr<HistoryRecorder>> HistoryRecorder::open(const HistorySettings& settings,
                                                               const Log& log) {
  auto recorder = std::make_unique<HistoryRecorder>(settings, log);
  if (const auto ready = recorder->prepare(); !ready) {
    if (ready.error().is_lasting)
      return failure("cannot keep the history in {}: {}. Or name another file with --history", settings.path,
                     ready.error().message);
    recorder->report(ready.error().message);
  }
  recorder->thread_ = std::jthread{[own = recorder.get()](const std::stop_token& stop) { own->run(stop); }};
  return recorder;
}

std::expected<void, HistoryFault> HistoryRecorder::prepare() {
  const std::string& path = settings_->path;
  if (!lock_) {
    if (const auto start = read_file(path, database_mark.size()).value_or("");
        exists(path) && (!is_regular_file(path) || (!start.empty() && start != database_mark)))
      return std::unexpected{
          HistoryFault{"it holds something else, and is left as it is. Move it away", true}};
    auto lock = lock_beside(path);
    const int error = lock.error_or(0);
    if (error == EWOULDBLOCK)
      return std::unexpected{HistoryFault{"another agent is writing it. Stop that one", true}};
    if (!lock)
      return std::unexpected{
          HistoryFault{describe_errno(error), settings_->is_named && error != ENOSPC && error != EDQUOT}};
    lock_ = std::move(*lock);
  }
  if (writer_) return {};
  auto writer = HistoryWriter::open(path, settings_->max_bytes, settings_->is_live);
  if (!writer) return std::unexpected{writer.error()};
  writer_ = std::move(*writer);
  return {};
}

void HistoryRecorder::report(std::string_view cause) {
  const std::string problem =
      cause.empty()
          ? ""
          : fmt::format("History is not being kept in {}: {}. It resumes by itself once that is fixed",
                        settings_->path, cause);
  std::unique_lock lock{mutex_};
  if (std::exchange(problem_, problem) == problem) return;
  lock.unlock();
  log_->write(problem.empty() ? LogLevel::Info : LogLevel::Warning,
              problem.empty() ? "history is being kept again" : problem);
}

void HistoryRecorder::write(const Frames& frames) {
  const auto ready = prepare();
  const Result<> written =
      writer_ ? writer_->write(frames) : std::unexpected{ready.error_or(HistoryFault{}).message};
  // Readers need the log's index, which goes with the last connection and cannot be made on a full disk.
  if (!written && !is_full_disk(written.error())) writer_.reset();
  report(writer_ && writer_->is_ahead_of_clock() ? "it already has later times than these"
                                                 : written.error_or(""));
}

void HistoryRecorder::run(const std::stop_token& stop) {
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock{mutex_};
    is_writing_ = false;
    changed_.notify_all();
    changed_.wait_for(lock, stop, commit_period, [this] {
      return waiting_.size() >= batch_size || std::exchange(is_flush_wanted_, false);
    });
    is_last = stop.stop_requested();
    is_writing_ = true;
    const Frames frames = std::exchange(waiting_, {});
    lock.unlock();
    if (!frames.empty()) write(frames);
  }
  if (writer_) writer_->finish();
}

void HistoryRecorder::add(std::shared_ptr<const Frame> frame, bool waits_for_room) {
  std::unique_lock lock{mutex_};
  if (waits_for_room) changed_.wait(lock, [this] { return waiting_.size() < batch_size; });
  if (waiting_.size() < max_waiting) waiting_.push_back(std::move(frame));
  if (waiting_.size() >= batch_size) changed_.notify_all();
}

void HistoryRecorder::flush() {
  std::unique_lock lock{mutex_};
  is_flush_wanted_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, std::chrono::seconds{1}, [this] { return !is_flush_wanted_ && !is_writing_; });
}

SourceStatus HistoryRecorder::status() {
  const std::scoped_lock lock{mutex_};
  if (waiting_.size() >= max_waiting)
    return {"history", false,
            fmt::format("History is being lost, since the disk under {} is too slow", settings_->path)};
  return {"history", problem_.empty(), problem_};
}

}  // namespace gpusol
