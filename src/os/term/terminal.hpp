#pragma once

#include <termios.h>

#include <memory>
#include <string_view>

#include "base/result.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

/// Whether a person is there: standard input and output are a terminal that can place its cursor.
bool is_interactive();

/// The whole terminal on standard output, with keys and the mouse, for as long as this lives.
class Terminal {
 public:
  struct Size {
    int width, height;
  };

  /// Call it before any thread starts, since it takes the terminal's signals from all of them.
  static Result<std::unique_ptr<Terminal>> take();

  Terminal(Fd keys, const termios& settings);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { give_back(); }

  static Size size();

  /// Readable when keys have come, or the terminal has gone.
  [[nodiscard]] int keys() const { return keys_.get(); }

  /// Readable after a resize, Ctrl-Z or a continuation. Then call `follow_signal`, and draw anew.
  [[nodiscard]] int signals() const { return signals_.get(); }
  void follow_signal();

 private:
  void take_over();
  void give_back();

  Fd keys_, signals_;
  termios original_;
};

}  // namespace gpusol
