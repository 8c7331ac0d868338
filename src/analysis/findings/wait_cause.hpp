#pragma once

#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

/// Why a GPU waits.
struct WaitCause {
  std::string_view name;
  std::string seen;  ///< Whole sentences.
  std::string advice;
  bool sure = false;  ///< The job's own figures show it, and allow no other reading.
};

/// From what the job and its host did in the samples in which the GPU waited.
WaitCause find_wait_cause(const LoadInput& load);

}  // namespace gpusol::rules
