#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/result.hpp"

namespace gpusol {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Fills the start of `buffer`, which has room for a character at least. 0 bytes is the end.
  virtual Result<std::size_t> read(std::span<char> buffer) = 0;
};

/// What is known about the file under an Input's layers.
struct InputState {
  std::uint64_t size = 0;      ///< As stored. 0 for a pipe.
  std::uint64_t position = 0;  ///< In the stored bytes.
  bool cut_off = false;        ///< The compressed data ended in the middle.
};

/// The text of a file or of standard input ("-"), as UTF-8. gzip, zstd, xz and UTF-16 are known
/// by their first bytes.
class Input {
 public:
  /// Without `keeps_open`, a regular file is opened anew for each read, so that any number can be in use.
  static Result<Input> open(const std::string& path, bool keeps_open = true);

  /// The text of a small file that has been read already: without a byte order mark, and from UTF-16 as
  /// UTF-8.
  static Result<std::string> decode(std::string bytes);

  Result<std::size_t> read(std::span<char> buffer) { return stream_->read(buffer); }
  [[nodiscard]] const InputState& state() const { return *state_; }

 private:
  Result<> decode_text_of(std::unique_ptr<ByteStream> stream);

  std::unique_ptr<InputState> state_ = std::make_unique<InputState>();
  std::unique_ptr<ByteStream> stream_;
};

}  // namespace gpusol
