#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>

#include "base/reading.hpp"
#include "os/stop.hpp"

namespace gpusol {

/// What a job's last messages say of memory, as `Job::out_of_memory` has it.
std::string_view memory_failure_in(std::string_view last_output);

/// Watches for signs that a job runs out of memory: in what it prints, and in the kernel's count of its
/// kills. Make it before the job starts. One thread may add output while another makes the other calls.
class MemoryFailureWatch {
 public:
  /// It also looks at the end of `log_path`, which may be empty, and of standard error if that is a file.
  MemoryFailureWatch(const std::string& procfs, const std::string& log_path);

  void add_output(std::string_view bytes);

  /// Call it often while the job runs, so that an earlier kill of another program is not taken for the job's.
  void keep_up();

  /// For a job that has just failed.
  std::string_view verdict();

 private:
  struct WatchedFile {
    std::string path;
    std::int64_t size_before = 0;  ///< What it had before the job is not the job's.
  };

  [[nodiscard]] Reading read_kills() const;

  std::string vmstat_path_;
  std::array<WatchedFile, 2> files_;
  Reading earlier_kills_, later_kills_;
  Deadline counted_at_ = steady_now();
  std::mutex mutex_;
  std::string output_;
};

}  // namespace gpusol
