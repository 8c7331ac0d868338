#pragma once

#include <array>
#include <vector>

#include "model/catalogue.hpp"

namespace gpusol {

/// Frames of a log on their way to another thread. Bytes are slow to pass between cores, so a frame that
/// differs from an earlier one only in its numbers is kept as those numbers, which is a sixth of its size.
class FrameBatch {
 public:
  void clear();

  /// It may take the frame's content. `model` is the writer's own, and the same for all its batches.
  void add(Frame& frame, Frame& model);

  /// Overwrites `frame` with the next one. False if there is none. `model` is the reader's own, and the same
  /// for all its batches.
  bool take(Frame& frame, Frame& model);

 private:
  enum class Form : std::uint8_t { Whole, Model, Numbers };
  struct Entry {
    Form form;
    Time time;
    Seconds interval;
  };
  /// A reading. One without a field ends a GPU, and holds its interval.
  struct Number {
    GpuField field;
    std::uint64_t bits;
  };

  using ReadingBits = std::array<std::uint64_t, sizeof(GpuReadings) / sizeof(Reading)>;

  void add_whole(Frame& frame, Form form);
  void add_numbers(const Gpu& gpu);
  void learn_fields(const GpuReadings& readings);

  std::vector<Entry> entries_;
  std::vector<Number> numbers_;
  std::vector<GpuField> usual_fields_;  ///< Those that any frame has had.
  ReadingBits is_usual_{};              ///< All ones in the places of those.
  std::vector<Frame> frames_;           ///< Those past `frames_added_` are kept for their memory.
  std::size_t frames_added_ = 0, numbers_added_ = 0;
  std::size_t entries_taken_ = 0, numbers_taken_ = 0, frames_taken_ = 0;
};

}  // namespace gpusol
