#pragma once

#include <ranges>
#include <span>

#include "model/profile/trace.hpp"

namespace gpusol::profiling {

/// An index of `Trace::ranges`.
using RangeId = std::uint32_t;
inline constexpr RangeId no_range = std::numeric_limits<RangeId>::max();

/// Says what each CPU thread was in at any time. Ranges may overlap without nesting.
class CallTree {
 public:
  /// Sorts the trace's ranges. The trace must outlive this.
  explicit CallTree(Trace& trace);

  [[nodiscard]] const CpuRange& operator[](RangeId id) const { return ranges_[id]; }
  [[nodiscard]] RangeId parent(RangeId id) const { return parents_[id]; }

  /// Calls `visit(id)` for the ranges that are open, innermost first, until it returns false.
  void for_each_open(std::uint16_t thread, Nanos time, const auto& visit) const {
    // Python's own limit is 1000 frames. Ranges that overlap like stairs could make a chain of any length.
    int depth = 0;
    for (RangeId id = last_started(thread, time); id != no_range && ++depth < 1024; id = parents_[id]) {
      if (ranges_[id].time.end > time && !visit(id)) return;
    }
  }

  [[nodiscard]] RangeId launch_of(const GpuWork& work) const;

  /// Whether the work was launched before the recording of its process began.
  [[nodiscard]] bool predates_trace(const GpuWork& work) const;

  /// The operator whose gradient this one computes.
  [[nodiscard]] RangeId forward_of(RangeId backward) const;

  /// The first range of the thread.
  [[nodiscard]] RangeId first_of(std::uint16_t thread) const { return thread_starts_[thread]; }

  /// In the order of their starts.
  [[nodiscard]] std::span<const RangeId> annotations() const { return annotations_; }
  [[nodiscard]] auto calls() const { return calls_ | std::views::values; }

 private:
  using Index = std::vector<std::pair<std::uint64_t, RangeId>>;

  [[nodiscard]] RangeId last_started(std::uint16_t thread, Nanos time) const;
  [[nodiscard]] std::uint64_t key_of(const CpuRange& range, std::uint32_t number) const;

  std::span<const CpuRange> ranges_;
  std::span<const std::uint32_t> thread_processes_;
  std::vector<RangeId> parents_, thread_starts_, annotations_;
  Index calls_;     ///< By process and correlation.
  Index forwards_;  ///< By process and sequence number.
};

}  // namespace gpusol::profiling
