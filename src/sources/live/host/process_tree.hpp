#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "model/frame.hpp"
#include "sources/live/host/child_finder.hpp"
#include "sources/live/host/process_table.hpp"
#include "sources/live/host/tree_memory.hpp"

namespace gpusol {

/// The use of a process and all its descendants, with those that live and die between two rounds.
class ProcessTree {
 public:
  explicit ProcessTree(int root) : root_{root} {}

  /// Sets CPU, memory and storage use.
  void read(ProcessTable& table, ChildFinder& child_finder, Seconds elapsed, WorkloadReadings& readings);

  [[nodiscard]] bool has_member(int pid) const { return std::ranges::contains(members_, pid, &Member::pid); }

  /// The members that used nearly a whole core, or more, in the last round.
  [[nodiscard]] const std::vector<int>& saturated() const { return saturated_; }

 private:
  /// CPU seconds, bytes read and bytes written. A parent takes over the totals of a child that it reaps.
  using Totals = std::array<Reading, 3>;

  struct Member {
    int pid;
    int parent;
    double start_ticks;
    Totals totals;
  };

  /// The members found so far in one reading, and how much their totals grew.
  struct RawFrame {
    std::vector<Member> members;
    std::vector<int> saturated;
    TreeMemory::ResidentSizes resident;
    double faulted_bytes = 0;
    Totals grown{0.0, 0.0, 0.0};

    void add(const Totals& totals, double sign);
    void admit(ProcessTable& table, ProcessTable::Entry& entry, const Totals& before);
  };

  void catch_up_with_endings(ProcessTable& table) const;
  void carry_over(ProcessTable& table, RawFrame& round) const;
  void discover(ProcessTable& table, ChildFinder& child_finder, RawFrame& round) const;

  int root_;
  std::vector<Member> members_;  ///< Parents before their children.
  std::vector<int> saturated_;
  TreeMemory memory_;
  std::array<double, 3> owed_{};
};

/// The top of the job that a process belongs to: its highest ancestor in the same process group or
/// that is a launcher such as torchrun. A shell that started gpusol too is no part of the job.
int find_job_root(ProcessTable& table, int pid, const std::vector<int>& own_ancestors);

/// The process and its ancestors, nearest first.
std::vector<int> ancestry(ProcessTable& table, int pid);

}  // namespace gpusol
