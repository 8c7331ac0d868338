#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/fs/file.hpp"
#include "os/stop.hpp"

namespace gpusol {

/// The path of a program that is named as in a shell. Empty if there is none.
std::string find_program(const std::string& name);

/// A tool that works beside this program, in a session of its own, so that Ctrl-C does not reach it. Its
/// standard input ends when this object or this process does. If it still runs then, this object kills it.
class BackgroundProgram {
 public:
  /// Its output and its errors go to that file.
  static SystemResult<BackgroundProgram> start(std::vector<std::string> command, std::string output_path);

  BackgroundProgram(BackgroundProgram&& other) noexcept;
  BackgroundProgram& operator=(BackgroundProgram&&) = delete;
  ~BackgroundProgram();

  /// Its exit code, or 128 plus its signal. Nothing if it still runs at the deadline.
  std::optional<int> wait_until(Deadline deadline);

  void interrupt() const;
  void end_input() { input_ = {}; }

  /// Makes it give way to other work on the same cores.
  void lower_priority() const;

  /// The line of its output that names an error, or else the last.
  [[nodiscard]] std::string complaint() const;

 private:
  BackgroundProgram() = default;

  pid_t pid_ = 0;  ///< 0 once it has ended.
  int exit_code_ = 0;
  Fd input_;
  std::string output_path_;
};

}  // namespace gpusol
