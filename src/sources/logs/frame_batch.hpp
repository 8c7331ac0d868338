#pragma once

#include <vector>

#include "model/catalogue.hpp"
#include "sources/logs/frame_assembler.hpp"

namespace gpusol {

/// Frames of a log on their way to another thread. Bytes are slow to pass between cores, so a frame that
/// differs from an earlier one only in its numbers is kept as those numbers, which is a sixth of its size.
class FrameBatch {
 public:
  void clear();

  /// It may take the frame's content. `model` is the writer's own, and the same for all its batches.
  void add(RawFrame& round, RawFrame& model);

  /// Overwrites `round` with the next one. False if there is none. `model` is the reader's own, and the same
  /// for all its batches.
  bool take(RawFrame& round, RawFrame& model);

 private:
  enum class Form : std::uint8_t { Whole, Model, Numbers };
  struct Entry {
    Form form;
    Time time;
    std::uint64_t line;
  };
  /// A reading that is set. One without a field ends a GPU.
  struct Number {
    GpuField field;
    std::uint64_t bits;
  };

  void add_whole(RawFrame& round, Form form);

  std::vector<Entry> entries_;
  std::vector<Number> numbers_;
  std::vector<RawFrame> frames_;  ///< Those past `frames_added_` are kept for their memory.
  std::size_t frames_added_ = 0;
  std::size_t entries_taken_ = 0, numbers_taken_ = 0, frames_taken_ = 0;
};

}  // namespace gpusol
