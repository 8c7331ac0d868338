#include "analysis/profile/transfers.hpp"

#include "analysis/profile/inputs.hpp"
#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

// The bytes that cross a rank's link for each byte of the buffer, as nccl-tests counts them.
Reading bus_factor(std::string_view collective, double ranks) {
  std::string name = lower_case(collective);
  std::erase(name, '_');
  if (ranks < 2) return {};
  if (name.contains("allreduce")) return 2 * (ranks - 1) / ranks;
  if (name.contains("allgather") || name.contains("reducescatter") || name.contains("alltoall"))
    return (ranks - 1) / ranks;
  return name == "broadcast" || name == "reduce" || name == "send" || name == "recv" ? Reading{1.0}
                                                                                     : Reading{};
}

// The kernel has it on NVIDIA, and else the operator that launched it.
const Collective& collective_of(const GpuEvents& events, std::size_t at) {
  const Trace& trace = events.index->trace;
  std::uint32_t found = trace.details[events.work[at].details].collective;
  if (const RangeId op = events.origins[at].op; found == 0 && op != no_range)
    found = trace.details[events.index->tree[op].detail].collective;
  return trace.collectives[found];
}

// Before 2024, only a range such as "nccl:all_reduce" around the launch names the collective.
std::string unlisted_collective_name(const GpuEvents& events, std::size_t at) {
  std::string_view name;
  if (const RangeId launch = events.origins[at].launch; launch != no_range) {
    const CpuRange& call = events.index->tree[launch];
    events.index->tree.for_each_open(call.thread, call.time.start, [&](RangeId id) {
      name = events.index->name_of(id);
      if (!take_prefix(name, "nccl:")) name = {};
      return name.empty() && events.index->tree[id].kind != RangeKind::Frame;
    });
  }
  return name.empty() ? short_kernel_name(events.index->trace.names[events.work[at].name])
                      : std::string{name};
}

}  // namespace

void add_collectives(const GpuEvents& events, Interval window, GpuProfile& profile) {
  const Names& names = events.index->trace.names;
  struct Call {
    std::size_t first;
    double ns = 0;
  };
  // One call can launch several kernels.
  std::vector<Call> calls;
  for (std::size_t at = 0; at < events.work.size(); ++at) {
    if (events.part_of(at) != Part::Communication) continue;
    const RangeId op = events.origins[at].op;
    const bool continues = !calls.empty() && op != no_range && events.origins[calls.back().first].op == op &&
                           events.index->name_of(op) == "record_param_comms";
    if (!continues) calls.push_back({at});
    calls.back().ns += events.work[at].time.ns();
    const double steady_ns = events.work[at].time.within(window).ns();
    profile.steady.communication_ns += steady_ns;
    profile.steady.collectives += steady_ns > 0 ? 1 : 0;
  }
  std::map<std::pair<std::string, std::uint32_t>, CollectiveRow> rows;
  for (const Call& call : calls) {
    const Collective& collective = collective_of(events, call.first);
    const std::string name = collective.name != 0 ? std::string{names[collective.name]}
                                                  : unlisted_collective_name(events, call.first);
    CollectiveRow& row = rows[{name, collective.group_size}];
    const double element_bytes = element_type(names[collective.type]).bytes;
    const Reading bytes = element_bytes > 0 ? collective.elements.times(element_bytes) : Reading{};
    const Reading factor = bus_factor(name, collective.group_size);
    row.name = name;
    row.group_size = collective.group_size;
    ++row.calls;
    row.ns += call.ns;
    row.bytes = row.bytes + bytes;
    if (!factor) continue;
    row.bus_bytes_per_s = row.bytes.times(*factor * 1e9 / row.ns);
    if (const Reading own = bytes.times(*factor * 1e9 / call.ns);
        own.value_or(0) > row.best_bus_bytes_per_s.value_or(0))
      row.best_bus_bytes_per_s = own;
  }
  profile.collectives.append_range(rows | std::views::values);
  std::ranges::stable_sort(profile.collectives, std::greater{}, &CollectiveRow::ns);
}

void add_copies(const GpuEvents& events, const Timeline& timeline, Interval window, GpuProfile& profile) {
  std::map<std::pair<Direction, bool>, std::pair<CopyRow, LossCounter>> rows;
  for (const GpuWork& work : events.work) {
    if (work.kind != WorkKind::Copy) continue;
    CopyRow& row = rows[{work.direction, work.is_pageable}].first;
    row.direction = work.direction;
    row.is_pageable = work.is_pageable;
    ++row.calls;
    row.ns += work.time.ns();
    row.bytes = row.bytes + work.bytes;
  }
  for (const Segment& segment : timeline.in(window)) {
    const GpuWork& work = events.work[segment.work];
    if (segment.part == Part::Copy && work.kind == WorkKind::Copy)
      rows[{work.direction, work.is_pageable}].second.add(segment.work, segment.time.within(window),
                                                          segment.place);
  }
  for (auto& [row, exposed] : rows | std::views::values) {
    row.exposed = exposed.result(events);
    profile.copies.push_back(std::move(row));
  }
  std::ranges::stable_sort(profile.copies, std::greater{}, &CopyRow::ns);
}

}  // namespace gpusol::profiling
