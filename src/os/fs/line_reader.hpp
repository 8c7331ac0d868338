#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/fs/input.hpp"

namespace gpusol {

struct Line {
  std::string_view text;  ///< Without its line end. Valid until the reader's next call.
  std::uint64_t number = 0;
  bool ended = true;  ///< False for a last line without a line end, which may be cut off.
};

/// Reads lines that end in LF, CRLF or CR, with a buffer no larger than the longest one needs.
/// A failure ends the input, and stays in `error`.
class LineReader {
 public:
  static constexpr std::size_t longest_line = 8U << 20U;

  explicit LineReader(Input input) : input_{std::move(input)} {}

  /// Drops runs of NUL bytes from here on. A crash or a log's rotation leaves them in text.
  void skip_nul_runs() { skips_nul_runs_ = true; }

  /// Lets lines be that long from here on. A longer one ends the input with that error.
  void allow_lines_of(std::size_t size, std::string error) {
    longest_line_ = size;
    long_line_error_ = std::move(error);
  }

  std::optional<Line> next();

  /// The unread text: at least `size` bytes of it, unless the input ends first. Consumes nothing.
  std::string_view peek(std::size_t size);

  /// Takes unread bytes as they are, for text that is not made of lines. 0 is the end.
  std::size_t read(std::span<char> into);

  /// All the unread text, with room for `padding` bytes more. Nothing if it is over `limit` bytes.
  std::optional<std::string> take_rest(std::size_t limit, std::size_t padding);

  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] const InputState& state() const { return input_.state(); }

 private:
  [[nodiscard]] std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }
  bool fill();

  Input input_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t line_number_ = 0;
  bool has_carriage_returns_ = false, after_carriage_return_ = false;
  std::size_t longest_line_ = longest_line;
  std::string long_line_error_;
  bool skips_nul_runs_ = false;
  bool at_end_ = false;
  std::string error_;
};

}  // namespace gpusol
