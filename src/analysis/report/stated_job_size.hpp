#pragma once

#include "base/reading.hpp"

namespace gpusol {

/// What the user says of the whole job, over all its nodes. It goes before what the job says.
struct StatedJobSize {
  Reading samples_per_step, tokens_per_step, gpus;
  bool has_log = false;  ///< The steps are from a log, which may be that of a job on any number of nodes.

  [[nodiscard]] bool has_work() const { return samples_per_step || tokens_per_step; }
};

}  // namespace gpusol
