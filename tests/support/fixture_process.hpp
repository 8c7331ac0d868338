#pragma once

#include "support/fixture_tree.hpp"

namespace gpusol {

/// A process, or one of its threads, in the /proc of a FixtureTree. A tick is 10 ms.
struct FixtureProcess {
  int pid;
  std::string cgroups = "0::/user.slice\n";
  int parent = 1;
  int group = pid;
  int ticks = 0;
  int reaped_ticks = 0;
  int start = 7;
  std::string name = "py) R (x";
  std::string children;
  int rss_mib = 1;
  int written_mib = 0;
  std::string allowed_cpus = "0-15";
  bool is_thread = false;
};

inline FixtureTree::Files files_of(const FixtureProcess& process) {
  constexpr long bytes_in_mib = 1L << 20U;
  const auto folder = fmt::format("proc/{}/", process.pid);
  const long pages = process.rss_mib * bytes_in_mib / ::sysconf(_SC_PAGESIZE);
  return {
      {folder + "stat",
       fmt::format(
           "{} ({}) S {} {} 0 0 0 0 0 0 0 0 {} 0 {} 0 20 0 1 0 {} 0 {} 0 0 0 0 0 0 0 0 0 0 0 0 0 {} 0\n",
           process.pid, process.name, process.parent, process.group, process.ticks, process.reaped_ticks,
           process.start, pages, process.is_thread ? -1 : 17)},
      {folder + "status", fmt::format("Uid:\t54321\t54321\nCpus_allowed_list:\t{}\n", process.allowed_cpus)},
      {folder + "smaps_rollup", fmt::format("Pss:  {} kB\n", process.rss_mib * 1024)},
      {folder + "cmdline", process.name + '\0' + "train.py" + '\0'},
      {folder + "cgroup", process.cgroups},
      {folder + "io", fmt::format("read_bytes: 0\nwrite_bytes: {}\n", process.written_mib * bytes_in_mib)},
      {fmt::format("{}task/{}/children", folder, process.pid), process.children}};
}

}  // namespace gpusol
