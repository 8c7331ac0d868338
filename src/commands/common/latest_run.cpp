#include "commands/common/latest_run.hpp"

#include <fmt/format.h>

#include <utility>

namespace gpusol {

bool LatestRun::begins_with(const Frame& frame) {
  if (!frame.job) return false;
  const Time before = std::exchange(last_at_, frame.time);
  const int place = frame.job->run_in_file;
  const std::pair key{frame.node, frame.job->workload};
  if (const auto known = parts_.find(key); known != parts_.end() && known->second == place) return false;
  // The first node to start again begins the run. The others find their earlier parts dropped.
  const bool begins = std::ranges::any_of(
      parts_, [&](const auto& part) { return part.first.first == frame.node && part.second < place; });
  if (begins) {
    parts_.clear();
    number_ = place;
    earlier_end_ = before;
    start_ = frame.time;
  }
  parts_[key] = place;
  return begins;
}

std::optional<Note> LatestRun::note(const TimeZone& zone) const {
  if (number_ == 1) return std::nullopt;
  return Note{"several-runs",
              fmt::format("The recording holds several runs. Only the last is used, which is run {} and "
                          "began at {}. For the one before it, add --to {}.",
                          number_, zone.format(start_),
                          to_rfc3339(std::chrono::ceil<std::chrono::milliseconds>(earlier_end_)))};
}

}  // namespace gpusol
