#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/reading.hpp"
#include "os/fs/file.hpp"

// Readings from the text files of /proc and /sys.
namespace gpusol {

/// Where those file systems are mounted.
struct Roots {
  std::string procfs = "/proc";
  std::string sysfs = "/sys";
  std::string kernel_log = "/dev/kmsg";
  std::string kubelet_logs = "/var/log";     ///< Has pods/ and containers/.
  std::string kubelet = "/var/lib/kubelet";  ///< Has device-plugins/.
};

/// A file's text, or why it could not be read. Its readings inherit that reason.
class KernelFile {
 public:
  explicit KernelFile(const std::string& path) : KernelFile{read_file(path)} {}
  explicit KernelFile(SystemResult<std::string> text);
  explicit KernelFile(Missing reason) : reason_{reason} {}

  explicit operator bool() const { return !reason_; }
  [[nodiscard]] std::string_view text() const { return text_; }

  /// Why something that the text should have is missing.
  [[nodiscard]] Missing reason() const { return reason_.value_or(Missing::ReadFailed); }

  /// The word at `position` on the first line that begins with `start`, after that beginning.
  [[nodiscard]] Reading number(std::string_view start = "", int position = 0) const;

  /// Of a pressure file: the seconds in which some task was stalled.
  [[nodiscard]] Reading stalled_seconds() const;

 private:
  std::string text_;
  std::optional<Missing> reason_;
};

/// One file of /proc, for reading in every frame.
class ProcFile {
 public:
  explicit ProcFile(std::string path) : path_{std::move(path)} {}
  KernelFile read() {
    return KernelFile{file_.read([this] { return path_; })};
  }

 private:
  std::string path_;
  PolledFile file_;
};

/// Whether the PIDs in that procfs are those that this process sees.
bool shows_own_pids(const std::string& procfs);

Reading number_in(std::string_view word);

/// How many CPUs a list such as "0-3,8" has.
Reading count_cpus(std::string_view list);

/// A share of time from its rate. The kernel's clock and ours can differ by a tick.
constexpr Reading percent_of_time(Reading seconds_per_second) {
  return seconds_per_second.value_or(0) > 1 ? 100.0 : seconds_per_second.times(100);
}

}  // namespace gpusol
