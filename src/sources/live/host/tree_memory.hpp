#pragma once

#include <map>

#include "os/stop.hpp"
#include "sources/live/host/process_table.hpp"

namespace gpusol {

/// The memory of several processes, with each page that they share counted once. Forked data loaders share
/// nearly all of theirs.
///
/// The kernel walks a process's page tables to tell that. So it is asked only now and then, and in between
/// the sum follows the growth of the resident sizes.
class TreeMemory {
 public:
  /// The resident bytes of each process, by PID.
  using ResidentSizes = std::map<int, double>;

  /// `faulted_bytes` is the sum over the same processes.
  Reading read(const ProcessTable& table, const ResidentSizes& now, double faulted_bytes);

 private:
  [[nodiscard]] bool is_due(const ResidentSizes& now, double faulted_bytes) const;
  void measure(const ProcessTable& table, const ResidentSizes& now);

  ResidentSizes measured_;
  Reading measured_bytes_;
  double faulted_by_then_bytes_ = 0;
  Deadline measured_at_;
  Seconds took_{};
};

}  // namespace gpusol
