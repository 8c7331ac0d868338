#pragma once

#include "model/profile/stacks.hpp"
#include "os/fs/temporary_folder.hpp"
#include "os/process/background_program.hpp"

namespace gpusol {

/// Samples the Python stacks of a process and all under it, with py-spy. That only reads their memory, and
/// never stops them. Each error says why there are no stacks, to stand after "since".
class StackSampler {
 public:
  /// It ends by itself after `longest`, even if gpusol is killed.
  static Result<StackSampler> start(int pid, Seconds longest, const std::string& procfs);

  /// A py-spy that hangs costs a few seconds here.
  Result<profiling::SampledStacks> finish();

 private:
  StackSampler(TemporaryFolder folder, BackgroundProgram py_spy, Time started_at, std::string process_folder)
      : folder_{std::move(folder)},
        py_spy_{std::move(py_spy)},
        started_at_{started_at},
        process_folder_{std::move(process_folder)} {}

  TemporaryFolder folder_;
  BackgroundProgram py_spy_;
  Time started_at_;
  std::string process_folder_;
};

}  // namespace gpusol
