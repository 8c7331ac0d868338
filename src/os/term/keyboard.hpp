#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct TermKey;

namespace gpusol {

struct KeyPress {
  /// A character, or a name such as "Up", "PageDown", "C-l", "Click", "WheelUp" or "WheelDown".
  std::string name;
  int x = 0, y = 0;  ///< Of the mouse, from 0.
};

/// Turns what a terminal sends into keys.
class Keyboard {
 public:
  explicit Keyboard(int fd);

  /// For when the descriptor is readable. Nothing once the terminal has gone.
  std::optional<std::vector<KeyPress>> read();

 private:
  struct Destroy {
    void operator()(TermKey* decoder) const;
  };

  int fd_;
  std::unique_ptr<TermKey, Destroy> decoder_;
};

}  // namespace gpusol
