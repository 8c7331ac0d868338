#pragma once

#include <map>

#include "model/frame.hpp"
#include "model/notices.hpp"
#include "os/time_zone.hpp"

namespace gpusol {

/// Finds where the latest run begins in recordings that hold one run after another.
class LatestRun {
 public:
  /// Whether the frame begins a later run, so that all frames before it are to be dropped.
  bool begins_with(const Frame& frame);

  /// Which run was kept, if there were several.
  [[nodiscard]] std::optional<Note> note(const TimeZone& zone) const;

 private:
  std::map<std::pair<std::string, std::string>, int> parts_;  ///< Each node's and job's place in its file.
  int number_ = 1;
  Time last_at_, earlier_end_, start_;
};

}  // namespace gpusol
