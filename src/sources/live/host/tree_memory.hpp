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

  Reading read(const ProcessTable& table, const ResidentSizes& now);

 private:
  void measure(const ProcessTable& table, const ResidentSizes& now);

  ResidentSizes measured_;
  Reading measured_bytes_;
  Deadline earliest_, latest_;  ///< For the next measurement.
};

}  // namespace gpusol
