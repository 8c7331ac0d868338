#pragma once

#include "base/result.hpp"
#include "model/frame.hpp"

namespace gpusol {

inline constexpr std::size_t max_gpus_in_file = 20'000;

/// Anything that yields frames: this machine, a recording or a log.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Overwrites `frame` with the next one. False at the end.
  virtual Result<bool> next(Frame& frame) = 0;
};

}  // namespace gpusol
