#pragma once

#include <map>

#include "os/stop.hpp"
#include "sources/live/nvidia/options.hpp"

namespace gpusol::nvidia {

/// PM sampling holds a GPU's counters and may lock its clocks, so this decides whose GPUs it may open.
class SamplingConsent {
 public:
  struct Refusal {
    std::string detail;     ///< The cause, and how to get SOL all the same.
    bool is_a_loss = true;  ///< False where the GPU does no work that the user is looking at.
  };

  explicit SamplingConsent(const Options& options);

  /// Nothing if it may be opened, or stay open. The frame's processes must have their names.
  std::optional<Refusal> refusal_for(const Gpu& gpu, const Frame& frame);

 private:
  [[nodiscard]] bool is_own(const Process& process, const Frame& frame) const;

  Sampling sampling_;
  bool is_asked_;
  std::string user_;
  std::string caller_;  ///< Under sudo, the user who called that.
  std::map<std::string, Deadline> open_until_;
};

}  // namespace gpusol::nvidia
