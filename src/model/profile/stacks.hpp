#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

// What a sampler of Python's stacks saw in a job's processes.
namespace gpusol::profiling {

struct StackFrame {
  std::string file, function;
  int line = 0;
  bool waits_for_gpu = false;  ///< Its line has a call such as .item(), which returns when the GPU is done.
};

/// One stack of one thread, and each time that the thread was at it.
struct SampledStack {
  int pid = 0;
  bool is_main_thread = false;
  std::vector<std::size_t> frames;  ///< Places in `SampledStacks::frames`, the outermost first.
  std::vector<std::pair<Time, Time>> times;
};

struct SampledStacks {
  std::vector<StackFrame> frames;
  std::vector<SampledStack> stacks;
};

}  // namespace gpusol::profiling
