#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

/// Stands between a job and standard output or error. It passes every byte on unchanged, and gives
/// this process a copy. It is a process of its own, so the job's output goes on if this one dies.
class OutputRelay {
 public:
  /// `target` is the descriptor to pass on to. A terminal is stood in for by a pseudo-terminal.
  static Result<OutputRelay> start(int target);

  /// What the job is to write to. Close it here once the job has it.
  Fd& job_end() { return job_end_; }

  /// Readable when `read` has something. Negative once there will be no more.
  [[nodiscard]] int copies() const { return copies_.get(); }

  struct Copy {
    std::string_view bytes;
    Time arrival;         ///< When the relay got them. The copy can come a tenth of a second later.
    bool follows_a_loss;  ///< The relay never waits long for this process.
  };

  /// Has the copies end as soon as all that the job has written so far is passed on. What the job left
  /// running can hold its output open, and is still relayed.
  void end_copies() const;

  /// Never waits. It takes only one batch of copies, so that a flood holds up nothing else.
  void read(const std::function<void(const Copy&)>& use);

 private:
  Fd job_end_, copies_;
  std::string batch_;
};

}  // namespace gpusol
