#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>
#include <string>
#include <unordered_map>

#include "model/rate.hpp"
#include "sources/live/host/traffic.hpp"

namespace gpusol {

/// What /proc/PID/stat says.
struct ProcessStat {
  std::string name;
  char state = '?';
  int parent = 0;
  int group = 0;
  bool is_kernel_thread = false;
  bool has_reaped = false;  ///< It has had a child, and waited for its end.
  bool is_thread = false;   ///< The id is one thread's, and no process's.
  double cpu_s = 0;
  double reaped_cpu_s = 0;  ///< Of the children that it has waited for.
  double start_ticks = 0;   ///< Tells a process from an earlier one with its PID.
  double rss_bytes = 0;
  double faulted_bytes = 0;  ///< A page for each fault. Copying a shared page takes one.
};

std::optional<ProcessStat> parse_process_stat(std::string_view text);

/// Nothing for a thread, and for a process that is gone.
std::optional<clockid_t> cpu_clock_of(int pid);

/// What seldom changes about a process, and is read seldom.
struct ProcessDetails {
  std::optional<uid_t> uid;
  std::string user;
  std::string command;  ///< With secrets masked.
  std::string cgroups;  ///< The text of /proc/PID/cgroup.
  Reading allowed_cpus;
};

/// The processes that were asked for in this round. No others are read or kept.
///
/// A process's CPU clock is far cheaper to read than its files, and little can change about one that has
/// hardly run. So its files are read again only when it has used 10 ms of CPU, or after ten seconds. One that
/// has had children is read whenever it has run, since reaping a child takes next to no CPU.
class ProcessTable {
 public:
  struct Entry {
    int pid = 0;
    ProcessStat stat;
    double cpu_s = 0;  ///< As in `stat`, but finer than its ticks where the kernel tells.
    Reading cpu_cores = Missing::WarmingUp;

   private:
    friend class ProcessTable;
    std::uint64_t round_ = 0;
    PolledFile stat_file_, io_file_;
    std::uint64_t stat_round_ = 0;
    Seconds first_seen_{}, stat_due_{};
    std::optional<clockid_t> clock_;
    std::optional<double> clock_s_;  ///< In this round.
    double clock_at_stat_s_ = 0;
    Rate cpu_;
    std::optional<ProcessDetails> details_;
    Seconds details_due_{};
    InOut io_;
    Seconds io_due_{};
  };

  explicit ProcessTable(std::string procfs)
      : procfs_{std::move(procfs)}, has_clocks_{procfs_ == "/proc" && shows_own_pids(procfs_)} {}

  /// Forgets the processes that the last round did not ask for.
  void start_round(Seconds elapsed);

  /// Null when there is no such process. Valid until the next round.
  Entry* find(int pid);

  /// The same, but up to date if the process has run at all. Ending takes little CPU.
  Entry* find_exactly(int pid);

  /// Brings a process of this round up to date, whether it has run or not.
  void read_again(int pid);

  const ProcessDetails& details(Entry& entry);

  void refresh_allowed_cpus(Entry& entry) const;

  /// Cumulative bytes from and to storage, with those of reaped children.
  InOut io(Entry& entry);

  /// The value of a variable in the process's environment, or nothing.
  [[nodiscard]] std::string environment(int pid, std::string_view name) const;

  [[nodiscard]] std::string path(int pid, std::string_view file) const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  void read_stat(int pid, Entry& entry);

  std::string procfs_;
  bool has_clocks_;
  std::uint64_t round_ = 0;
  Seconds elapsed_{};
  Seconds age_{};  ///< The sum of all rounds.
  std::unordered_map<int, Entry> entries_;
  std::unordered_map<uid_t, std::string> user_names_;
};

}  // namespace gpusol
