#pragma once

#include "os/fs/input.hpp"
#include "os/log.hpp"
#include "os/stop.hpp"

namespace gpusol {

/// Shows on standard error how far a long read has come: in one line on a terminal, which it
/// clears again, and else in a message now and then.
class ProgressBar {
 public:
  explicit ProgressBar(const Log& log);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const InputState& state);

  /// As a bar, from 0 to 1.
  void update(double share);

 private:
  bool is_due();
  void show(const std::string& text);

  const Log* log_;
  bool on_terminal_;
  bool drawn_ = false;
  std::uint64_t position_ = 0;
  Deadline due_at_;
};

}  // namespace gpusol
