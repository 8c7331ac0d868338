#include "analysis/live/timeline.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// Ten minutes of samples at 1 s, and three hours of coarser cells.
constexpr std::size_t max_recent_cells = 600;
constexpr Seconds coarse_cell_length = 20s;
constexpr std::size_t max_recent_gpus = 64;

// Shorter than this, it is a pause between steps or requests.
constexpr Seconds shortest_idle_hold = 10s;
constexpr Seconds shortest_first_hold = 3s;

std::size_t bytes_of(const Frame& frame) {
  constexpr std::size_t names = 200;
  std::size_t bytes = sizeof(Snapshot) + (frame.workloads.capacity() * (sizeof(Workload) + names));
  for (const Gpu& gpu : frame.gpus) bytes += (1 + gpu.slices.size()) * (sizeof(Gpu) + (4 * names));
  for (const Process& process : frame.processes) bytes += sizeof(Process) + names + process.command.size();
  constexpr std::size_t server_with_ceilings = 8000;
  return bytes + (frame.servers.size() * server_with_ceilings);
}

// Drops the one that leaves the smallest hole for its age.
void thin_out(std::vector<Snapshot>& snapshots) {
  const auto hole = [&](std::size_t at) {
    return Seconds{snapshots[at + 1].frame.time - snapshots[at - 1].frame.time} /
           (snapshots.back().frame.time - snapshots[at].frame.time + 1ms);
  };
  std::size_t smallest = snapshots.size() > 2 ? 1 : 0;
  for (std::size_t at = 2; at + 1 < snapshots.size(); ++at) {
    if (hole(at) < hole(smallest)) smallest = at;
  }
  snapshots.erase(snapshots.begin() + static_cast<std::ptrdiff_t>(smallest));
}

auto first_after(const std::vector<Snapshot>& snapshots, Time time) {
  return std::ranges::upper_bound(snapshots, time, {},
                                  [](const Snapshot& other) { return other.frame.time; });
}

}  // namespace

void Timeline::add(const Frame& frame) {
  analyzer_.add(frame);
  for (const Gpu& gpu : frame.gpus) {
    if (gpu.interval <= 0s || (recent_.size() >= max_recent_gpus && !recent_.contains(gpu.id))) continue;
    Sample<signal::charted_count> sample{frame.time, gpu.interval};
    sample.set(signal::Busy, effective_busy(gpu.readings));
    sample.set(signal::Compute, gpu.readings.compute_sol_pct);
    sample.set(signal::Memory, gpu.readings.memory_sol_pct);
    sample.set(signal::MemoryUsed, gpu.readings.memory_used_bytes);
    sample.set(signal::Power, gpu.readings.power_w);
    const auto add_to = [&](Cells& cells, Seconds width) {
      // Charts walk over these in each frame, so they lie together. The oldest go in batches.
      constexpr std::size_t batch = 30;
      cells.reserve(max_recent_cells + batch);
      if (cells.size() == max_recent_cells + batch) cells.erase(cells.begin(), cells.begin() + batch);
      if (cells.empty() || frame.time - cells.back().span.from > width) cells.emplace_back();
      cells.back().add(sample);
    };
    Recent& recent = recent_[gpu.id];
    add_to(recent.samples, 0s);
    add_to(recent.coarse, coarse_cell_length);
  }
}

void Timeline::keep(Frame frame) {
  auto& snapshots = snapshots_[frame.node];
  // The clock was set back, and the order of time is what snapshots are found by.
  snapshots.erase(first_after(snapshots, frame.time), snapshots.end());
  Snapshot& snapshot = snapshots.emplace_back(std::move(frame));
  snapshot.findings.assign_range(analyzer_.findings(snapshot.frame.node));
  snapshot.ceilings = analyzer_.ceilings(snapshot.frame.node);
  snapshot.faults = analyzer_.faults(snapshot.frame);
  const RunSeries& series = analyzer_.series(snapshot.frame.node);
  for (const GpuSeries* gpu : series.subjects()) {
    const Span span = gpu->idle_held.latest();
    const bool began_unseen = span.from <= gpu->downsampled.span().from;
    if (span.to == snapshot.frame.time &&
        span.length() >= (began_unseen ? shortest_first_hold : shortest_idle_hold))
      snapshot.idle.emplace_back(gpu->id, span, began_unseen);
  }
  const std::size_t room = snapshot_bytes_ / snapshots_.size() / bytes_of(snapshot.frame);
  while (snapshots.size() > std::max<std::size_t>(room, 1)) thin_out(snapshots);
}

const Snapshot* Timeline::at(const std::string& node, Time time) const {
  if (snapshots_.empty()) return nullptr;
  const auto& snapshots = snapshots_.at(snapshots_.contains(node) ? node : node_after(node));
  const auto next = first_after(snapshots, time);
  return &(next == snapshots.begin() ? *next : next[-1]);
}

const Snapshot* Timeline::after(const Snapshot& snapshot, Time time) const {
  const auto& snapshots = snapshots_.at(snapshot.frame.node);
  const auto next = first_after(snapshots, time);
  return next == snapshots.end() ? nullptr : &*next;
}

const std::string& Timeline::node_after(const std::string& node) const {
  const auto next = snapshots_.upper_bound(node);
  return (next == snapshots_.end() ? snapshots_.begin() : next)->first;
}

std::vector<Rollup> Timeline::parts(const Snapshot& of, const std::string& gpu, signal::Gpu signal,
                                    const Span& span, std::size_t count) const {
  if (const auto recent = recent_.find(gpu); recent != recent_.end()) {
    for (const Cells* cells : {&recent->second.samples, &recent->second.coarse}) {
      if (cells->size() < max_recent_cells || cells->front().span.from <= span.from)
        return parts_of(*cells, signal, span, count);
    }
  }
  const GpuSeries* whole = analyzer_.series(of.frame.node).find(gpu);
  return whole != nullptr ? whole->downsampled.parts(signal, span, count) : std::vector<Rollup>(count);
}

}  // namespace gpusol
