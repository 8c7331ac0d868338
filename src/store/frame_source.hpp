#pragma once

#include "model/frame.hpp"
#include "platform/result.hpp"

namespace gpusol {

inline constexpr std::size_t most_gpus_in_file = 20'000;

/// Anything that yields frames: this machine, a recording or a log.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Overwrites `frame` with the next one. False at the end.
  virtual Result<bool> next(Frame& frame) = 0;
};

}  // namespace gpusol
