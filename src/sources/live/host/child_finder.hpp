#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol {

/// Finds children without reading every process on the machine.
///
/// A tree is first walked through the kernel's `children` files. After that, only PIDs given out
/// since the last round are looked at, so the cost follows the rate of forks. A kernel without those
/// files costs one pass over all processes for each new tree.
class ChildFinder {
 public:
  explicit ChildFinder(std::string procfs);

  void start_round();

  /// All of a process's children.
  std::vector<int> children(int pid);

  /// At least its children that were born since the last round.
  std::vector<int> new_children(int pid);

 private:
  using ChildrenByParent = std::unordered_map<int, std::vector<int>>;

  void note_parent_of(int pid, ChildrenByParent& children) const;

  std::string procfs_;
  ProcFile loadavg_{procfs_ + "/loadavg"};
  bool own_namespace_;
  std::optional<int> previous_pid_, newest_pid_;
  std::optional<ChildrenByParent> everyone_, newborn_;  ///< Read at most once a round.
};

}  // namespace gpusol
