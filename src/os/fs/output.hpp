#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <functional>
#include "base/result.hpp"
#include "os/fs/file.hpp"

struct ZSTD_CCtx_s;

namespace gpusol {

/// Standard output, or a file that is only ever appended to. Each write reaches the kernel whole and
/// can be decoded at once, so a killed program loses nothing that it wrote.
class Output {
 public:
  static Output standard();

  /// Compresses with zstd when the name ends in ".zst". Refuses a file that another Output has open.
  static Result<Output> append_to(const std::string& path);

  Result<> write(std::string_view text);

  /// From now on a full disk is no error before `finish`. What does not fit waits in memory, and past 16 MiB
  /// of that, whole writes are left out. `warn` is told when the wait begins.
  void outlast_full_disk(std::function<void(const std::string&)> warn) { warn_ = std::move(warn); }

  /// Ends the compressed data, so that the file can be appended to again.
  Result<> finish();

 private:
  struct FreeCompressor {
    void operator()(ZSTD_CCtx_s* compressor) const;
  };

  Result<> compress(std::string_view text, bool last);
  Result<> store(std::string_view bytes);

  std::string name_;
  Fd fd_;
  std::function<void(const std::string&)> warn_;
  std::string unwritten_;
  bool is_waiting_for_room_ = false;
  std::size_t left_out_ = 0;
  std::unique_ptr<ZSTD_CCtx_s, FreeCompressor> compressor_;
};

/// Whether `replace_file` could write there. A file that has content must begin with `start`, and so
/// be of the kind that is about to be written.
Result<> check_replaceable(const std::string& path, std::string_view start);

/// If it fails, an earlier file is still whole.
Result<> replace_file(const std::string& path, std::string_view text);

}  // namespace gpusol
