#include "analysis/profile/gpu_events.hpp"

namespace gpusol::profiling {

namespace {

// Some releases of CUPTI and ROCm drop the kernels of a replay.
std::vector<Nanos> find_lost_graphs(const GpuEvents& events) {
  const TraceIndex& index = *events.index;
  std::set<RangeId> launches;
  std::vector<bool> is_other(index.trace.names.size());
  for (const RangeId id : index.tree.calls()) {
    if (is_other[index.tree[id].name] || !events.owns(index.tree[id])) continue;
    is_other[index.tree[id].name] = !index.name_of(id).contains("GraphLaunch");
    if (!is_other[index.tree[id].name]) launches.insert(id);
  }
  if (launches.empty()) return {};
  // A launch can be listed twice, with one correlation.
  std::set<std::uint32_t> seen;
  for (const GpuWork& work : index.trace.work) {
    if (launches.contains(index.tree.launch_of(work))) seen.insert(work.correlation);
  }
  std::vector<Nanos> times;
  for (const RangeId id : launches) {
    const CpuRange& call = index.tree[id];
    if (!seen.contains(call.detail) && call.time.start < events.span.end) times.push_back(call.time.start);
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace

KernelTraits TraceIndex::traits_of(NameId kernel) {
  if (traits_.size() <= kernel) traits_.resize(trace.names.size());
  auto& traits = traits_[kernel];
  if (!traits) traits = classifier_.traits_of(trace.names[kernel]);
  return *traits;
}

GpuEvents::GpuEvents(TraceIndex& given_index, std::span<const GpuWork> given_work)
    : index{&given_index}, work{given_work} {
  const CallTree& tree = index->tree;
  if (!work.empty()) span = work.front().time;
  origins.reserve(work.size());
  Origin origin;
  for (const GpuWork& item : work) {
    span.end = std::max(span.end, item.time.end);
    processes.insert(item.process);
    if (const RangeId launch = tree.launch_of(item); launch == no_range) {
      origin = {};
    } else if (launch != origin.launch) {
      const CpuRange& call = tree[launch];
      origin = {.launch = launch, .place = index->places.at(call.thread, call.time.start)};
      launching_threads.insert(call.thread);
      tree.for_each_open(call.thread, call.time.start, [&](RangeId id) {
        if (tree[id].kind == RangeKind::Operator) origin.op = id;
        return origin.op == no_range;
      });
    }
    origins.push_back(origin);
  }
  lost_graphs = find_lost_graphs(*this);
}

KernelTraits GpuEvents::traits(std::size_t at) const {
  return work[at].kind == WorkKind::Kernel ? index->traits_of(work[at].name) : KernelTraits{};
}

Part GpuEvents::part_of(std::size_t at) const {
  if (work[at].kind == WorkKind::Copy || work[at].kind == WorkKind::Memset) return Part::Copy;
  return traits(at).communicates ? Part::Communication : Part::Compute;
}

bool GpuEvents::owns(const CpuRange& range) const {
  return processes.empty() || processes.contains(index->trace.thread_processes[range.thread]);
}

void LossCounter::add(std::size_t item, Interval time, PlaceId place, NameId subject) {
  if (time.length() == 0) return;
  if (loss_.count == 0 || item != item_) {
    ++loss_.count;
    item_ = item;
    item_start_ = time.start;
    item_ns_ = 0;
  }
  loss_.ns += time.ns();
  item_ns_ += time.ns();
  if (item_ns_ > loss_.longest_ns) {
    loss_.longest_ns = item_ns_;
    longest_start_ = item_start_;
  }
  if (place != 0) places_[place] += time.ns();
  if (subject != 0) subjects_[subject] += time.ns();
}

Loss LossCounter::result(const GpuEvents& events) const {
  Loss loss = loss_;
  loss.longest_at_ns = events.offset_of(longest_start_);
  for (const auto& [place, ns] : longest_first(places_) | std::views::take(3))
    loss.places.push_back({events.index->places.describe(place), ns});
  if (!subjects_.empty()) loss.subject = events.index->trace.names[longest_first(subjects_).front().first];
  return loss;
}

}  // namespace gpusol::profiling
