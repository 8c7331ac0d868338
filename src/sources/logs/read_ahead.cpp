#include "sources/logs/read_ahead.hpp"
#include <span>

namespace gpusol {
namespace {

// Enough that the hand-over costs little, and few enough to stay in the cache.
constexpr std::size_t samples_in_batch = 128;

// The threads poll, and do not wake each other: the scheduler moves a woken thread to its waker's
// core, where the two would take turns.
void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds{50}); }

// The other core had them last, and fetching a sample takes as long as using one.
template <class Item>
void prefetch(std::span<const Item> items) {
  const auto bytes = std::as_bytes(items.first(std::min(items.size(), 16UZ)));
  for (std::size_t offset = 0; offset < bytes.size(); offset += 64) __builtin_prefetch(&bytes[offset], 1);
}

// Both threads pass on the frame at `position`, and use its GPUs a turn later.
void prefetch_from(std::span<const Frame> frames, std::size_t position) {
  prefetch<Gpu>(frames[position].gpus);
  if (position + 1 < frames.size()) prefetch(frames.subspan(position + 1, 1));
}

}  // namespace

ReadAhead::ReadAhead(std::unique_ptr<FrameSource> frames, const LineReader& lines)
    : frames_{std::move(frames)},
      state_{lines.state()},
      producer_{[this, &lines](const std::stop_token& stop) { produce(stop, lines); }} {}

void ReadAhead::produce(const std::stop_token& stop, const LineReader& lines) {
  FrameSource& frames = *frames_;
  Result<bool> more = true;
  for (std::size_t turn = 0; more.value_or(false); ++turn) {
    Batch& batch = ring_.at(turn % ring_.size());
    while (batch.full && !stop.stop_requested()) pause_briefly();
    if (stop.stop_requested()) return;
    std::size_t size = 0;
    for (std::size_t samples = 0; samples < samples_in_batch; samples += batch.frames[size++].gpus.size()) {
      if (size == batch.frames.size()) batch.frames.emplace_back();
      prefetch_from(batch.frames, size);
      more = frames.next(batch.frames[size]);
      if (!more.value_or(false)) break;
    }
    batch.size = size;
    batch.more = more;
    batch.state = lines.state();
    batch.full = true;
  }
}

Result<bool> ReadAhead::next(Frame& frame) {
  for (;; current_ = (current_ + 1) % ring_.size()) {
    Batch& batch = ring_.at(current_);
    while (!batch.full) pause_briefly();
    state_ = batch.state;
    if (position_ < batch.size) {
      prefetch_from(batch.frames, position_);
      std::swap(frame, batch.frames[position_++]);
      return true;
    }
    if (!batch.more.value_or(false)) return batch.more;
    position_ = 0;
    batch.full = false;
  }
}

}  // namespace gpusol
