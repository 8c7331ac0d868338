#pragma once

#include "store/history_file.hpp"

namespace gpusol {

/// Adds one node's frames to a history. What is only in memory can be made again from the file, so it may be
/// killed at any moment. After an error it goes on from what the file has.
class HistoryWriter {
 public:
  /// With `is_live` every frame is new, even where a clock that stepped back dates it among the stored ones.
  /// Otherwise such a frame is taken to be stored already.
  static std::expected<HistoryWriter, HistoryFault> open(const std::string& path, double max_bytes,
                                                         bool is_live = false);

  /// Stores them all or none, and removes what is too old or too much.
  Result<> write(std::span<const std::shared_ptr<const Frame>> frames);

  /// Whether the last frame was left out, since later ones are stored.
  [[nodiscard]] bool is_ahead_of_clock() const { return is_ahead_of_clock_; }

  /// Leaves a single file that anyone can copy or read, unless a reader has it open.
  void finish();

 private:
  /// A tier's period that is not complete yet.
  struct Open {
    PeriodBuilder builder;
    std::int64_t first = 0, last = 0;
  };

  HistoryWriter(HistoryFile file, double max_bytes, bool is_live)
      : file_{std::move(file)}, max_bytes_{max_bytes}, is_live_{is_live} {}

  Result<> resume(Time now);
  Result<> add(const Frame& frame);
  Result<> insert(std::size_t tier, std::int64_t first, const Frame& period);
  Result<> fold(std::size_t tier, std::int64_t first, const Frame& period);
  Result<> keep_to_size();

  HistoryFile file_;
  double max_bytes_;
  bool is_live_;
  std::array<Open, tiers.size()> open_;
  std::optional<std::int64_t> newest_;
  bool is_ahead_of_clock_ = false;
};

}  // namespace gpusol
