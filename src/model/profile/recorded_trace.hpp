#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusol::profiling {

/// The type of the event that marks a frame in which a profiler of gpusol's slowed the job, and the name of
/// the phase that such frames make up.
inline constexpr std::string_view profiling_mark = "profiling";

/// What came of tracing a job.
struct RecordedTrace {
  std::string profiler;  ///< "pytorch", "nsys" or "rocprofv3".
  std::string folder;
  std::vector<std::string> files;
  int steps = 0;        ///< 0 for a span of time.
  std::string problem;  ///< Why there is no trace, to stand after "since".
  std::string remark;   ///< Whole sentences about a trace that there is.
};

}  // namespace gpusol::profiling
