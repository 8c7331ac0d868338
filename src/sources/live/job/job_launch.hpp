#pragma once

#include <span>

#include "model/frame.hpp"

// What shows of how a job was started.
namespace gpusol {

/// Its arguments, which each end in NUL as in /proc, quoted for a shell and with secrets masked. Empty where
/// that is no different from `masked_command`.
std::string shell_command_of(std::string_view arguments);

/// The ids of the GPUs that CUDA shows to a process with that environment, which is as in /proc. Nothing when
/// it shows all, or when it cannot be told which.
std::optional<std::vector<std::string>> visible_gpus_of(std::string_view environment,
                                                        std::span<const Gpu> gpus);

/// Follows the environment of a job's first process, which changes when that is `env` or a shell.
class JobLaunch {
 public:
  JobLaunch(const std::string& procfs, int pid);

  /// Gives the frame's job its command for a shell, and the GPUs that it can see.
  void add_to(Frame& frame);

 private:
  std::string environment_path_;
  std::string shell_command_, environment_;
  Seconds age_{};
};

}  // namespace gpusol
