#pragma once

#include <mutex>
#include <thread>

#include "analysis/capture/stack_summary.hpp"
#include "os/wakeup.hpp"
#include "views/tui/screen_data.hpp"

namespace gpusol {

/// Samples the Python stacks of one process for a few seconds, in a thread of its own.
class StackProbe {
 public:
  /// `updates` is notified of the result, and must outlive this.
  StackProbe(const Process& process, std::string procfs, const Wakeup& updates);

  /// Give it each frame meanwhile.
  void add(const Frame& frame);

  tui::StackView view();

 private:
  int pid_;
  std::vector<std::string> gpus_;
  std::mutex mutex_;
  ActivityLog activity_;
  std::shared_ptr<const StackSummary> summary_;
  std::jthread thread_;
};

}  // namespace gpusol
