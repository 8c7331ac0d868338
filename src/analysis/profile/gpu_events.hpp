#pragma once

#include <set>

#include "analysis/profile/gpu_profile.hpp"
#include "analysis/profile/kernel_names.hpp"
#include "analysis/profile/places.hpp"

// What the stages of a trace's analysis share.
namespace gpusol::profiling {

/// A trace with its lookups.
class TraceIndex {
 public:
  explicit TraceIndex(Trace given) : trace{std::move(given)}, tree{trace}, places{trace, tree} {}
  TraceIndex(const TraceIndex&) = delete;
  TraceIndex& operator=(const TraceIndex&) = delete;

  Trace trace;
  CallTree tree;
  Places places;

  [[nodiscard]] std::string_view name_of(RangeId id) const { return trace.names[tree[id].name]; }
  KernelTraits traits_of(NameId kernel);

 private:
  KernelClassifier classifier_;
  std::vector<std::optional<KernelTraits>> traits_;
};

/// Where a piece of work came from.
struct Origin {
  RangeId launch = no_range;
  RangeId op = no_range;  ///< The innermost operator that was open at the launch.
  PlaceId place = 0;
};

/// The work of one GPU.
struct GpuEvents {
  /// The work is in the order of its starts. Both must outlive this.
  GpuEvents(TraceIndex& given_index, std::span<const GpuWork> given_work);

  TraceIndex* index;
  std::span<const GpuWork> work;
  std::vector<Origin> origins;  ///< Parallel to `work`.
  Interval span;
  std::set<std::uint16_t> launching_threads;
  std::set<std::uint32_t> processes;
  std::vector<Nanos> lost_graphs;  ///< When graphs were launched of which the trace has no work, in order.

  [[nodiscard]] KernelTraits traits(std::size_t at) const;
  [[nodiscard]] Part part_of(std::size_t at) const;

  /// Whether the range is of a process that uses this GPU. Without work, all are.
  [[nodiscard]] bool owns(const CpuRange& range) const;

  /// On a timeline viewer's clock.
  [[nodiscard]] double offset_of(Nanos time) const { return Interval{index->trace.first_event, time}.ns(); }
};

/// Adds up time by its places, into a Loss.
class LossCounter {
 public:
  /// The pieces of one gap, kernel or copy have the same `item`, and come in a row.
  void add(std::size_t item, Interval time, PlaceId place, NameId subject = 0);

  [[nodiscard]] Loss result(const GpuEvents& events) const;

 private:
  Loss loss_;
  std::size_t item_ = 0;
  Nanos item_start_ = 0, longest_start_ = 0;
  double item_ns_ = 0;
  std::unordered_map<PlaceId, double> places_;
  std::unordered_map<NameId, double> subjects_;
};

/// The entries of a table of times, the longest first. Of equal ones, the lowest key is first.
template <class Key>
std::vector<std::pair<Key, double>> longest_first(const std::unordered_map<Key, double>& times) {
  std::vector<std::pair<Key, double>> sorted(times.begin(), times.end());
  std::ranges::sort(sorted, {}, [](const auto& entry) { return std::pair{-entry.second, entry.first}; });
  return sorted;
}

}  // namespace gpusol::profiling
