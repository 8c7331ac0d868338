#pragma once

#include <set>

#include "base/result.hpp"
#include "model/frame.hpp"
#include "sources/selection.hpp"

namespace gpusol {

/// Applies a Selection to a run of frames.
class Selector {
 public:
  explicit Selector(Selection selection) : selection_{std::move(selection)} {}

  /// Removes the GPUs that are not wanted. False when nothing of the frame is.
  bool keep(Frame& frame);

  /// Whether the count or the duration is reached.
  [[nodiscard]] bool has_enough() const;

  /// An error if a name in --devices has fitted none of the GPUs seen so far.
  [[nodiscard]] Result<> check_devices() const;

 private:
  [[nodiscard]] bool is_in_range(const Frame& frame) const;
  void keep_devices(Frame& frame);

  Selection selection_;
  std::optional<Time> first_time_;
  std::optional<Time> first_kept_start_;
  Seconds covered_{};
  Seconds last_interval_{};
  std::uint64_t kept_ = 0;
  std::set<std::string> matched_, seen_;
};

}  // namespace gpusol
