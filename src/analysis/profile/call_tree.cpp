#include "analysis/profile/call_tree.hpp"

namespace gpusol::profiling {
namespace {

constexpr std::uint64_t process_key(std::uint32_t process, std::uint32_t number) {
  return (std::uint64_t{process} << 32U) | number;
}

}  // namespace

CallTree::CallTree(Trace& trace)
    : ranges_{trace.ranges}, thread_processes_{trace.thread_processes}, parents_(trace.ranges.size()) {
  // Of two ranges with the same times, files list the outer one first.
  std::ranges::stable_sort(trace.ranges, [](const CpuRange& left, const CpuRange& right) {
    if (left.thread != right.thread) return left.thread < right.thread;
    if (left.time.start != right.time.start) return left.time.start < right.time.start;
    return left.time.end != right.time.end ? left.time.end > right.time.end : left.kind < right.kind;
  });
  RangeId open = no_range;
  for (RangeId id = 0; id < ranges_.size(); ++id) {
    const CpuRange& range = ranges_[id];
    if (thread_starts_.size() <= range.thread) {
      thread_starts_.resize(range.thread + 1, id);
      open = no_range;
    }
    while (open != no_range && ranges_[open].time.end <= range.time.start) open = parents_[open];
    parents_[id] = open;
    open = id;
    if (range.kind == RangeKind::Annotation) annotations_.push_back(id);
    if (range.kind == RangeKind::Call) calls_.emplace_back(key_of(range, range.detail), id);
    if (range.kind == RangeKind::Operator && range.number != 0 && !range.is_backward)
      forwards_.emplace_back(key_of(range, range.number), id);
  }
  thread_starts_.resize(thread_processes_.size() + 1, static_cast<RangeId>(ranges_.size()));
  std::ranges::stable_sort(annotations_, {}, [&](RangeId id) { return ranges_[id].time.start; });
  std::ranges::stable_sort(calls_);
  std::ranges::stable_sort(forwards_);
}

std::uint64_t CallTree::key_of(const CpuRange& range, std::uint32_t number) const {
  return process_key(thread_processes_[range.thread], number);
}

RangeId CallTree::last_started(std::uint16_t thread, Nanos time) const {
  const RangeId first = thread_starts_[thread];
  const auto own = ranges_.subspan(first, thread_starts_[thread + 1] - first);
  const auto after =
      std::ranges::partition_point(own, [&](const CpuRange& range) { return range.time.start <= time; });
  return after == own.begin() ? no_range : first + static_cast<RangeId>(after - own.begin() - 1);
}

RangeId CallTree::launch_of(const GpuWork& work) const {
  const auto key = process_key(work.process, work.correlation);
  const auto found = std::ranges::lower_bound(calls_, key, {}, &Index::value_type::first);
  return work.correlation != 0 && found != calls_.end() && found->first == key ? found->second : no_range;
}

// Correlation ids count up.
bool CallTree::predates_trace(const GpuWork& work) const {
  const auto first =
      std::ranges::lower_bound(calls_, process_key(work.process, 1), {}, &Index::value_type::first);
  return first != calls_.end() && first->first >> 32U == work.process &&
         first->first > process_key(work.process, work.correlation);
}

// Operators share a number until one of them makes a node of the graph, so the last one is it. Each thread
// counts for itself, and the backward pass's own thread runs forward operators only to recompute.
RangeId CallTree::forward_of(RangeId backward) const {
  const CpuRange& range = ranges_[backward];
  RangeId found = no_range;
  const auto same =
      std::ranges::equal_range(forwards_, key_of(range, range.number), {}, &Index::value_type::first);
  for (const RangeId id : same | std::views::values | std::views::reverse | std::views::take(256)) {
    if (ranges_[id].time.start >= range.time.start) continue;
    if (ranges_[id].thread != range.thread) return id;
    if (found == no_range) found = id;
  }
  return found;
}

}  // namespace gpusol::profiling
