#include "analysis/profile/gaps.hpp"

#include "analysis/profile/steps.hpp"

namespace gpusol::profiling {
namespace {

// No call that only queues work takes this long, unless it loads code or gets memory from the system.
constexpr Nanos slow_call = 1'000'000;

IntervalSet set_up_times(const GpuEvents& events) {
  const CallTree& tree = events.index->tree;
  std::vector<Interval> calls;
  for (const RangeId id : tree.calls()) {
    if (tree[id].time.length() < slow_call || !events.owns(tree[id])) continue;
    const auto name = events.index->name_of(id);
    if (std::ranges::none_of(std::array{"Synchronize", "Memcpy", "Query", "Wait"},
                             [&](std::string_view word) { return name.contains(word); }))
      calls.push_back(tree[id].time);
  }
  std::ranges::sort(calls, {}, &Interval::start);
  IntervalSet times;
  for (const Interval call : calls) times.add(call);
  return times;
}

// Such calls that keep coming, as after each torch.cuda.empty_cache(), are part of the job's steady work.
void mark_set_up(const GpuEvents& events, std::size_t steps, std::span<Gap> gaps) {
  const IntervalSet calls = set_up_times(events);
  std::vector<Gap*> found;
  std::size_t late = 0;
  for (Gap& gap : gaps) {
    if (gap.time.length() < slow_call || calls.covered_ns(gap.time) < gap.time.ns() / 2) continue;
    const RangeId launch = events.origins[gap.next].launch;
    if (launch != no_range && events.index->tree[launch].time.end <= gap.time.start) continue;
    found.push_back(&gap);
    if (gap.next * 3UZ >= events.work.size() * 2) ++late;
  }
  if (late >= 3 || (late >= 1 && steps >= 2 && found.size() + 1 >= std::max(steps, 3UZ))) return;
  for (Gap* gap : found) gap->kind = Gap::Kind::SetUp;
}

void mark_edges(const GpuEvents& events, std::size_t steps, std::span<Gap> gaps) {
  const std::size_t count = events.work.size();
  const std::size_t edge = std::max(count / 20, std::min(3UZ, (count + 1) / 3));
  const auto is_at_edge = [&](const Gap& gap) { return gap.next <= edge || count - gap.next <= edge; };
  double longest_inner = 0;
  for (const Gap& gap : gaps) {
    if (!is_at_edge(gap) && gap.kind == Gap::Kind::Ordinary)
      longest_inner = std::max(longest_inner, gap.time.ns());
  }
  // A marked step does begin with its wait for data.
  const IntervalSet loader = steps > 0 ? loader_times(events) : IntervalSet{};
  for (Gap& gap : gaps) {
    if (gap.kind == Gap::Kind::Ordinary && is_at_edge(gap) && gap.time.ns() >= 0.1 * events.span.ns() &&
        gap.time.ns() >= 4 * longest_inner && loader.covered_ns(gap.time) < gap.time.ns() / 2)
      gap.kind = Gap::Kind::Edge;
  }
}

}  // namespace

IntervalSet loader_times(const GpuEvents& events) {
  IntervalSet times;
  const CallTree& tree = events.index->tree;
  for (const RangeId id : tree.annotations()) {
    if (events.index->name_of(id).starts_with(loader_mark) && events.owns(tree[id])) times.add(tree[id].time);
  }
  return times;
}

std::vector<Gap> find_gaps(const GpuEvents& events, std::size_t steps) {
  std::vector<Gap> gaps;
  Nanos reach = events.span.start;
  for (std::uint32_t at = 0; at < events.work.size(); ++at) {
    const Interval time = events.work[at].time;
    if (time.start > reach) gaps.push_back({.time = {reach, time.start}, .next = at});
    reach = std::max(reach, time.end);
  }
  mark_set_up(events, steps, gaps);
  // With more steps, one that is unlike the others is left out whole.
  if (steps < 2) mark_edges(events, steps, gaps);
  return gaps;
}

}  // namespace gpusol::profiling
