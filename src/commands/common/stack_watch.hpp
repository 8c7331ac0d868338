#pragma once

#include "analysis/capture/stack_summary.hpp"
#include "sources/live/capture/stack_sampler.hpp"

namespace gpusol {

/// One spell of sampling a job's Python stacks. A failure costs only the stacks.
class StackWatch {
 public:
  /// It starts at once, and samples for `longest` at most.
  StackWatch(int pid, Seconds longest, const std::string& procfs);

  [[nodiscard]] bool has_started() const { return sampler_.has_value(); }

  /// Leaves out the samples before then.
  void forget_until(Time time) { from_ = time; }

  /// Ends the sampling. `activity` must cover its time.
  StackSummary finish(const ActivityLog& activity);

 private:
  Time from_;
  std::string job_folder_;
  Result<StackSampler> sampler_;
};

}  // namespace gpusol
