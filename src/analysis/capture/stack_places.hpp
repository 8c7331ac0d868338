#pragma once

#include "analysis/capture/stack_summary.hpp"
#include "analysis/profile/python_frames.hpp"

namespace gpusol {

/// The time that a thread spent at one stack.
struct StackTime {
  int pid = 0;
  bool is_main_thread = false;
  std::span<const std::size_t> frames;  ///< For a loader's worker, only those of its own loop.
  ThreadRole role = ThreadRole::Helper;
  double seconds = 0;
  double read_s = 0, idle_s = 0;  ///< The part in which its GPU was read, and in which that was idle.
};

double seconds_of(std::span<const StackTime> stacks);

/// Tells what stacks are doing, and names their places in the job's code.
class StackPlaces {
 public:
  /// Both must outlive this.
  StackPlaces(const std::vector<profiling::StackFrame>& frames, std::string_view folder);

  /// A forked worker still has its parent's frames. These are those after them, or none for no worker.
  [[nodiscard]] std::span<const std::size_t> frames_of_worker(std::span<const std::size_t> frames) const;

  [[nodiscard]] bool has_users_code(const StackTime& stack) const;
  [[nodiscard]] bool is_in_loader(const StackTime& stack) const;
  [[nodiscard]] bool waits_for_helper(const StackTime& stack) const;

  /// Or for the other ranks.
  [[nodiscard]] bool waits_for_gpu(const StackTime& stack) const;

  /// The places of `chosen`, the longest first, with their shares of it. `all` has every stack of their
  /// threads, and shows which function is the job's loop.
  [[nodiscard]] std::vector<StackPlace> rank(std::span<const StackTime> chosen,
                                             std::span<const StackTime> all) const;

 private:
  struct Loop;

  [[nodiscard]] Loop find_loop(std::span<const StackTime> all) const;
  [[nodiscard]] std::optional<std::size_t> place_frame(const StackTime& stack, const Loop& loop) const;
  [[nodiscard]] StackPlace describe(std::size_t frame) const;

  const std::vector<profiling::StackFrame>* frames_;
  std::string_view folder_;
  std::vector<profiling::FrameRole> roles_;
};

}  // namespace gpusol
