#include "analysis/profile/gpu_profile.hpp"

#include "analysis/profile/kernel_groups.hpp"
#include "analysis/profile/steady_window.hpp"
#include "analysis/profile/summaries.hpp"
#include "analysis/profile/transfers.hpp"

namespace gpusol::profiling {
namespace {

// AMD's number for a device is no position in the list, which then has only chips of one kind to go by.
Device device_in(const Trace& trace, int id) {
  if (const auto found = std::ranges::find(trace.devices, id, &Device::id); found != trace.devices.end())
    return *found;
  const bool are_alike =
      !trace.devices.empty() && std::ranges::all_of(trace.devices, [&](const Device& device) {
        return device.name == trace.devices.front().name;
      });
  return are_alike ? trace.devices.front() : Device{};
}

Recorded recorded_in(const Trace& trace) {
  Recorded recorded{.counter_ranges = trace.has_counter_ranges};
  for (const CpuRange& range : trace.ranges) {
    recorded.launches |= range.kind == RangeKind::Call;
    recorded.grids |= range.kind == RangeKind::Call && range.number != 0;
    recorded.operators |= range.kind == RangeKind::Operator;
    recorded.traced_stacks |= range.kind == RangeKind::Frame;
    recorded.call_lines |= range.kind == RangeKind::Frame && range.detail != 0;
  }
  for (const Details& details : trace.details) {
    recorded.shapes |= details.dims != 0;
    recorded.stacks |= details.stack != 0;
  }
  recorded.call_lines |= recorded.stacks;
  recorded.stacks |= recorded.traced_stacks;
  return recorded;
}

void add_profiler_steps(const StepMarks& marks, GpuProfile& profile) {
  if (marks.marked_by != profiler_step_mark) return;
  std::vector<double> lengths;
  lengths.append_range(marks.times | std::views::transform(&Interval::ns));
  std::ranges::sort(lengths);
  profile.step_count = lengths.size();
  profile.median_step_ns = (lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2;
}

void add_kernels(const GpuEvents& events, Interval window, GpuProfile& profile) {
  std::map<NameId, KernelRow> rows;
  double unlinked = 0;
  RangeId last_launch = no_range;
  for (const auto [work, origin] : std::views::zip(events.work, events.origins)) {
    profile.recorded.whole_graphs |= work.kind == WorkKind::Graph;
    if (work.kind != WorkKind::Kernel) continue;
    KernelRow& row = rows[work.name];
    row.calls += 1;
    row.ns += work.time.ns();
    row.steady_ns += work.time.within(window).ns();
    profile.recorded.grids |= work.blocks != 0;
    unlinked += origin.launch == no_range ? 1 : 0;
    if (origin.launch != no_range && std::exchange(last_launch, origin.launch) != origin.launch)
      profile.recorded.graph_kernels |= events.index->name_of(origin.launch).contains("GraphLaunch");
  }
  for (auto& [name, row] : rows) {
    row.name = events.index->trace.names[name];
    row.short_name = short_kernel_name(row.name);
    profile.kernel_count += row.calls;
    profile.kernel_ns += row.ns;
    profile.kernels.push_back(std::move(row));
  }
  std::ranges::stable_sort(profile.kernels, std::greater{}, &KernelRow::ns);
  profile.unlinked_kernels = unlinked;
}

// The CPU's own time is spread over many operators, so it is summed by the place that calls them.
ByPart<Loss> losses_in(const GpuEvents& events, const Timeline& timeline, Interval window) {
  Places& places = events.index->places;
  ByPart<LossCounter> counters;
  std::unordered_map<PlaceId, PlaceId> sites;
  for (const Segment& segment : timeline.in(window)) {
    const Part part = segment.part;
    PlaceId place = segment.place;
    if (part == Part::Launch || part == Part::Cpu || part == Part::Loader) {
      const auto [entry, is_new] = sites.try_emplace(place);
      if (is_new) entry->second = places.without_operator(place);
      place = entry->second;
    }
    const NameId subject =
        part < Part::Loader ? events.work[segment.work].name : places.operator_at(segment.place);
    counters[part].add(segment.work, segment.time.within(window), place, subject);
  }
  ByPart<Loss> losses;
  for (const PartInfo& info : all_parts) losses[info.part] = counters[info.part].result(events);
  return losses;
}

void add_loader_facts(const GpuEvents& events, Steady& steady) {
  const CallTree& tree = events.index->tree;
  for (const RangeId id : tree.annotations()) {
    const auto name = events.index->name_of(id);
    if (!name.starts_with(loader_mark) || !events.owns(tree[id])) continue;
    steady.loader_has_workers = name.contains("MultiProcessing");
    steady.loader_is_in_background =
        !events.launching_threads.empty() && !events.launching_threads.contains(tree[id].thread);
  }
}

// The CPU can wait for the GPU only inside its calls to it. Beside that, the GPU can be behind it at the end.
Reading cpu_slack(const GpuEvents& events, Interval window) {
  const CallTree& tree = events.index->tree;
  if (events.launching_threads.empty()) return {};
  double ns = 0;
  for (const RangeId id : tree.calls()) ns += events.owns(tree[id]) ? tree[id].time.within(window).ns() : 0;
  Nanos lag = 0;
  for (const auto [work, origin] : std::views::zip(events.work, events.origins)) {
    if (origin.launch != no_range)
      lag = std::max(lag, Interval{tree[origin.launch].time.start, work.time.end}.within(window).length());
  }
  return ns + static_cast<double>(lag);
}

void analyse_work(const GpuEvents& events, GpuProfile& profile) {
  const StepMarks marks = find_steps(events);
  add_profiler_steps(marks, profile);
  const auto gaps = find_gaps(events, marks.times.size());
  const Timeline timeline = make_timeline(events, gaps);
  const Interval window = choose_steady_window(events, marks, gaps, timeline, profile);
  profile.recorded.timeline = true;
  profile.recorded.lost_graphs = !events.lost_graphs.empty();
  profile.steady.cpu_slack_ns = cpu_slack(events, window);
  profile.time = timeline.totals;
  profile.losses = losses_in(events, timeline, events.span);
  profile.steady.losses = losses_in(events, timeline, window);
  add_loader_facts(events, profile.steady);
  add_kernels(events, window, profile);
  add_collectives(events, window, profile);
  add_copies(events, timeline, window, profile);
  OperatorCalls calls{events, profile.chip, window};
  calls.write_to(profile);
  group_kernels(events, timeline, calls, window, profile);
}

// Looks at where the main thread is, at even points of its time.
void analyse_cpu_alone(TraceIndex& index, GpuProfile& profile) {
  constexpr Nanos samples = 5000;
  const StepMarks marks = find_steps(GpuEvents{index, {}});
  add_profiler_steps(marks, profile);
  profile.time = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  std::vector<std::pair<std::size_t, Interval>> threads(index.trace.thread_processes.size(),
                                                        {0, {max_time, -max_time}});
  for (const CpuRange& range : index.trace.ranges) {
    auto& [count, time] = threads[range.thread];
    count += range.kind == RangeKind::Frame ? 0 : 1;
    time = {std::min(time.start, range.time.start), std::max(time.end, range.time.end)};
  }
  auto thread = static_cast<std::uint16_t>(
      std::ranges::max_element(threads, {}, [](const auto& one) { return one.first; }) - threads.begin());
  Interval span = threads[thread].second;
  if (!marks.times.empty()) {
    thread = marks.thread;
    span = {marks.times.front().start, marks.times.back().end};
  }
  std::unordered_map<PlaceId, double> times;
  const Nanos step = std::max<Nanos>(1, span.length() / samples);
  for (Nanos time = span.start + (step / 2); time < span.end; time += step) {
    times[index.places.without_operator(index.places.at(thread, time))] += static_cast<double>(step);
    profile.cpu_ns += static_cast<double>(step);
  }
  times.erase(0);
  for (const auto& [place, ns] : longest_first(times) | std::views::take(20))
    profile.cpu.push_back({index.places.describe(place), ns});
}

}  // namespace

std::vector<GpuProfile> analyse_trace(Trace trace, const ChipOptions& options) {
  std::ranges::stable_sort(trace.work, [](const GpuWork& left, const GpuWork& right) {
    return left.device != right.device ? left.device < right.device : left.time.start < right.time.start;
  });
  TraceIndex index{std::move(trace)};
  const Trace& events = index.trace;
  const Recorded recorded = recorded_in(events);
  std::vector<GpuProfile> profiles;
  const auto add_profile = [&](std::optional<int> id) -> GpuProfile& {
    const Device device = id ? device_in(events, *id) : Device{};
    return profiles.emplace_back(GpuProfile{.file = events.file,
                                            .format = events.format,
                                            .rank = events.rank,
                                            .world_size = events.world_size,
                                            .device = id,
                                            .name = device.name,
                                            .chip = chip_of(device, options),
                                            .recorded = recorded,
                                            .is_incomplete = events.is_incomplete});
  };
  for (std::span<const GpuWork> rest = events.work; !rest.empty();) {
    const int id = rest.front().device;
    const auto count =
        static_cast<std::size_t>(std::ranges::upper_bound(rest, id, {}, &GpuWork::device) - rest.begin());
    analyse_work(GpuEvents{index, rest.first(count)}, add_profile(id));
    rest = rest.subspan(count);
  }
  std::set<int> measured_devices;
  for (const MeasuredLaunch& launch : events.measured) measured_devices.insert(launch.device);
  for (const int id : measured_devices) add_measured_kernels(events, add_profile(id));
  if (!events.totals.empty()) add_totals(events, add_profile(std::nullopt));
  if (events.work.empty()) std::ranges::for_each(profiles, group_kernels_by_name);
  if (profiles.empty() && !events.ranges.empty()) analyse_cpu_alone(index, add_profile(std::nullopt));
  return profiles;
}

}  // namespace gpusol::profiling
