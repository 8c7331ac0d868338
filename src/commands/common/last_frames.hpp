#pragma once

#include "analysis/live/live_analyzer.hpp"
#include "commands/common/frames.hpp"

namespace gpusol {

/// `analyzer` has seen all the frames.
using FrameDescriber = std::function<std::string(const Frame& frame, LiveAnalyzer& analyzer)>;

/// Reads the source to its end, and prints what `describe` says of the last frame of each node, with
/// `separator` between them.
CommandResult<> print_last_frames(const SourceOptions& source, const Thresholds& thresholds, const Log& log,
                                  std::string_view separator, const FrameDescriber& describe);

}  // namespace gpusol
