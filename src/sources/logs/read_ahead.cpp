#include "sources/logs/read_ahead.hpp"

namespace gpusol {
namespace {

// Enough that the hand-over costs little, and few enough to stay in the cache.
constexpr std::size_t samples_in_batch = 512;

// The threads poll, and do not wake each other: the scheduler moves a woken thread to its waker's
// core, where the two would take turns.
void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds{200}); }

}  // namespace

ReadAhead::ReadAhead(std::unique_ptr<RawFrameSource> frames, const LineReader& lines)
    : frames_{std::move(frames)},
      state_{lines.state()},
      producer_{[this, &lines](const std::stop_token& stop) { produce(stop, lines); }} {}

void ReadAhead::produce(const std::stop_token& stop, const LineReader& lines) {
  RawFrameSource& frames = *frames_;
  Result<bool> more = true;
  RawFrame round;
  RawFrame model;
  for (std::size_t turn = 0; more.value_or(false); ++turn) {
    Batch& batch = ring_.at(turn % ring_.size());
    while (batch.full && !stop.stop_requested()) pause_briefly();
    if (stop.stop_requested()) return;
    batch.frames.clear();
    for (std::size_t samples = 0; samples < samples_in_batch;) {
      more = frames.next(round);
      if (!more.value_or(false)) break;
      samples += round.series.size();
      batch.frames.add(round, model);
    }
    batch.more = more;
    batch.state = lines.state();
    batch.full = true;
  }
}

Result<bool> ReadAhead::next(RawFrame& round) {
  for (;; current_ = (current_ + 1) % ring_.size()) {
    Batch& batch = ring_.at(current_);
    while (!batch.full) pause_briefly();
    state_ = batch.state;
    if (batch.frames.take(round, model_)) return true;
    if (!batch.more.value_or(false)) return batch.more;
    batch.full = false;
  }
}

}  // namespace gpusol
