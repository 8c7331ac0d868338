#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/line_buffer.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace gpusol {

/// Follows a file as `tail -F` does: it may come later, be emptied, or be replaced.
class FollowedFile {
 public:
  /// What the file holds now is skipped.
  explicit FollowedFile(std::string path);

  /// The lines added since the last call, from a few MiB at most.
  void read(const std::function<void(std::string_view)>& use_line);

  /// The skipped part's first lines, where a job prints its settings.
  void read_heading(const std::function<void(std::string_view)>& use_line) const;

 private:
  std::string path_;
  ino_t inode_ = 0;
  off_t offset_ = 0;
  std::string tail_;  ///< The bytes before the offset, which show whether the file was written anew.
  LineBuffer lines_;
};

/// Reads a whole log, which may be compressed.
Result<> read_job_log(const std::string& path, const std::function<void(std::string_view)>& use_line);

/// Nothing for what is no regular file.
std::optional<Time> last_written_at(const std::string& path);

}  // namespace gpusol
