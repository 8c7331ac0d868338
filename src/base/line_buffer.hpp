#pragma once

#include <string>
#include <string_view>

namespace gpusol {

/// Cuts a stream into lines. A carriage return ends one too, as bars use it.
class LineBuffer {
 public:
  /// Longer lines are skipped: half of one could read as a wrong number.
  static constexpr std::size_t longest_line = 4096;

  void add(std::string_view bytes, const auto& use_line) {
    for (;;) {
      const auto end = bytes.find_first_of("\r\n");
      spoilt_ = spoilt_ || line_.size() + std::min(end, bytes.size()) > longest_line;
      if (!spoilt_) line_ += bytes.substr(0, end);
      if (end == std::string_view::npos) return;
      finish(use_line);
      bytes.remove_prefix(end + 1);
    }
  }

  /// Ends the line that has begun.
  void finish(const auto& use_line) {
    if (!spoilt_ && !line_.empty()) use_line(line_);
    line_.clear();
    spoilt_ = false;
  }

  /// Skips the line that has begun, since part of it was lost.
  void spoil() { spoilt_ = true; }

 private:
  std::string line_;
  bool spoilt_ = false;
};

}  // namespace gpusol
