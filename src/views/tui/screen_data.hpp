#pragma once

#include "analysis/live/timeline.hpp"
#include "model/notices.hpp"

namespace gpusol {
struct StackSummary;
}  // namespace gpusol

namespace gpusol::tui {

/// The Python stacks of one process.
struct StackView {
  int pid = 0;
  std::shared_ptr<const StackSummary> summary;  ///< Null while they are being sampled.
};

/// All that the screen shows. It points into its feed's data, and is valid for one drawing.
struct ScreenData {
  const Timeline* timeline = nullptr;
  const Snapshot* now = nullptr;  ///< Null until the first frame has come.
  const Notices* notices = nullptr;

  bool is_this_machine = false;
  bool is_fleet = false;  ///< The screen then opens on the ranking.
  std::string source;     ///< The files, unless it is this machine.

  Seconds interval{};  ///< The usual one between frames.
  bool is_paused = false;
  Span whole;                   ///< Where in time one can go. Empty while that is not known.
  std::optional<double> speed;  ///< Of a replay.
  bool is_seeking = false;

  std::string route;                ///< To the counters, as asked for.
  std::string recording;            ///< The file that frames are being added to.
  std::string notice;               ///< What came of the last key.
  std::optional<StackView> stacks;  ///< The last that were asked for.
};

}  // namespace gpusol::tui
