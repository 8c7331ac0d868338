#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <thread>

#include "os/fs/line_reader.hpp"
#include "sources/logs/frame_batch.hpp"

namespace gpusol {

/// Runs a log's reader in a thread of its own, a few batches of frames ahead of their use. It is for files
/// only: a batch from a pipe could take minutes to fill, and its read could not be ended.
class ReadAhead final : public RawFrameSource {
 public:
  /// Whatever `frames` uses belongs to the thread until `next` has given the end or an error.
  ReadAhead(std::unique_ptr<RawFrameSource> frames, const LineReader& lines);

  Result<bool> next(RawFrame& round) override;

  /// How far the frames that were handed out have come.
  [[nodiscard]] const InputState& state() const { return state_; }

 private:
  struct alignas(64) Batch {
    FrameBatch frames;
    Result<bool> more = true;  ///< What the read after the last frame gave.
    InputState state;
    std::atomic<bool> full = false;  ///< While true, the rest belongs to the caller of `next`.
  };

  void produce(const std::stop_token& stop, const LineReader& lines);

  std::unique_ptr<RawFrameSource> frames_;
  std::array<Batch, 16> ring_;
  std::size_t current_ = 0;
  RawFrame model_;
  InputState state_;
  std::jthread producer_;  ///< Last, so that it is joined before the rest goes.
};

}  // namespace gpusol
