#pragma once

#include "analysis/capture/activity_log.hpp"
#include "model/profile/stacks.hpp"

namespace gpusol {

/// A thread that runs the job's loop, one that loads for a DataLoader, or any other.
enum class ThreadRole : std::uint8_t { Main, LoaderWorker, Helper };
inline constexpr auto thread_role_names =
    std::to_array<std::string_view>({"main", "loader-worker", "helper"});
inline constexpr auto thread_role_titles =
    std::to_array<std::string_view>({"main thread", "loader workers", "other threads"});

/// A function, with the line of it that took longest.
struct StackPlace {
  std::string where;  ///< "data.py:57 in decode_image()"
  std::string brief;  ///< "decode_image (data.py:57)", to stand in a sentence.
  std::string file, function;
  int line = 0;
  ThreadRole role = ThreadRole::Main;
  double share_pct = 0;  ///< Of the time of the threads with that role.
};

/// What one process does while its GPU waits.
struct WaitSuspect {
  std::string gpu;      ///< Empty if that is not known.
  StackPlace place;     ///< Its share is of the time of the wait, or of the work that is waited for.
  double main_pct = 0;  ///< The share of the main thread's time that the wait takes.
  bool is_loader = false;
  bool is_clear = false;  ///< Nothing else in the stacks fits the GPU's idle time.
};

struct StackSummary {
  std::string problem;  ///< Why there are no stacks, to stand after "since".
  Seconds length{};
  Reading waited_pct;  ///< By the GPUs, in that time.
  std::vector<StackPlace> places;
  std::vector<WaitSuspect> suspects;  ///< The likeliest first.

  /// A sentence or two on what was sampled, or on why nothing was.
  [[nodiscard]] std::string text() const;
};

/// Judges the samples from `from` on, without those of traced steps unless little else is left. Files in
/// `folder` are named from there.
StackSummary summarize_stacks(const profiling::SampledStacks& sampled, const ActivityLog& activity, Time from,
                              std::string_view folder);

/// "for the DataLoader, mostly in decode_image (data.py:57)", to follow "The GPU waits".
std::string wait_clause(const WaitSuspect& suspect);

}  // namespace gpusol
