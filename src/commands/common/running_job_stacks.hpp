#pragma once

#include "analysis/report/report.hpp"
#include "commands/common/stack_watch.hpp"
#include "commands/options/source_options.hpp"

namespace gpusol {

/// The Python stacks of the job that --pid names, over its first frames. For other sources it does nothing.
class RunningJobStacks {
 public:
  explicit RunningJobStacks(const SourceOptions& source);

  /// `series` must have the frame already.
  void add(const Frame& frame, const RunSeries& series) {
    if (watch_) follow(frame, series);
  }

  /// Names the places of the report's findings. Why there are no stacks is told only if one lacks its place.
  void add_to(Report& report);

 private:
  void follow(const Frame& frame, const RunSeries& series);
  void end_watch();

  std::optional<StackWatch> watch_;
  Deadline ends_at_;
  ActivityLog activity_;
  std::optional<StackSummary> summary_;
};

}  // namespace gpusol
