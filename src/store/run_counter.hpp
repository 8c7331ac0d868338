#pragma once

#include "model/frame.hpp"

namespace gpusol {

/// Numbers the runs of one node in one recording. A run ends with its exit code, or, if it was killed, where
/// the frames of another job follow.
class RunCounter {
 public:
  void number(Job& job) {
    if (last_) {
      const bool is_same = last_->workload == job.workload && last_->command == job.command;
      const bool goes_on = is_same && (!last_->exit_code || job.exit_code);
      job.run_in_file = last_->run_in_file + (goes_on ? 0 : 1);
    }
    last_ = job;
  }

 private:
  std::optional<Job> last_;
};

}  // namespace gpusol
