#pragma once

#include <map>

#include "agent/settings.hpp"
#include "model/frame.hpp"

namespace gpusol {

/// The GPUs that were held and idle when the history ended, so that a restart does not begin their count
/// again.
class EarlierIdleness {
 public:
  /// Reads the history of this machine. Without one, no GPU was.
  explicit EarlierIdleness(const AgentSettings& settings);

  /// Since when each GPU has been idle that still is, under the same holders. It names a GPU only once.
  std::vector<std::pair<std::string, Time>> resumed_by(const Frame& frame);

 private:
  struct Stretch {
    Time from, to;
    std::string holders;
  };

  void add(const Frame& frame);

  std::map<std::string, Stretch> stretches_;  ///< By GPU.
};

}  // namespace gpusol
