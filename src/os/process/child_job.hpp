#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/fs/file.hpp"

namespace gpusol {

struct JobEnd {
  int exit_code = 0;  ///< 128 plus the signal, if one ended it.
  std::optional<int> signal;
};

/// Ignores SIGXFSZ, so that a file size limit becomes an error that can be told. A job gets the
/// signal back as it was.
void survive_file_size_limit();

/// Replaces this program with the command. It returns only with an errno.
int execute(std::vector<std::string> command);

/// The user's command, run so that it cannot tell: same process group, terminal, descriptors and
/// signal dispositions. It lives on if this process dies.
class ChildJob {
 public:
  struct Launch {
    std::vector<std::string> command;
    std::vector<std::pair<std::string, std::string>> variables;
    int output = -1, error = -1;  ///< Descriptors in place of the standard ones.
  };

  /// Call it before any thread has started. From here on, signals reach this process only through
  /// `signals`. An error is the errno of `execvp`.
  static SystemResult<ChildJob> start(const Launch& launch);

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// Readable when `handle_signals` has work.
  [[nodiscard]] int signals() const { return signals_.get(); }

  /// Passes on the signals that were meant for the job and did not reach it. Once it has ended, this
  /// says how, and leaves it unreaped so that /proc still has its totals.
  std::optional<JobEnd> handle_signals();

  /// Whether someone has asked this process to stop since the job was seen to end.
  [[nodiscard]] bool was_signalled_after_end() const { return signalled_after_end_; }

  /// Reaps it, and lets signals end this process again.
  void release();

 private:
  [[nodiscard]] bool went_to_the_group(int signal) const;

  pid_t pid_ = 0;
  Fd signals_, witness_;
  bool ended_ = false;
  bool signalled_after_end_ = false;
};

/// Ends this process by the job's signal, if it had one, so that a shell or scheduler sees the same.
void die_as(const JobEnd& end);

}  // namespace gpusol
