#include "analysis/profile/timeline.hpp"

namespace gpusol::profiling {
namespace {

IntervalSet times_of_work(const GpuEvents& events, const auto& counts) {
  IntervalSet times;
  for (std::size_t at = 0; at < events.work.size(); ++at) {
    if (counts(at)) times.add(events.work[at].time);
  }
  return times;
}

// Where several of a part run at once, the time is that of the one which began first.
void add_busy_segments(const GpuEvents& events, Part part, const IntervalSet& hidden,
                       std::vector<Segment>& segments) {
  Nanos reach = -max_time;
  for (std::uint32_t at = 0; at < events.work.size(); ++at) {
    if (events.part_of(at) != part) continue;
    const Interval time = events.work[at].time;
    hidden.divide({std::max(reach, time.start), time.end}, [&](Interval piece, bool is_hidden) {
      if (!is_hidden) segments.push_back({piece, at, events.origins[at].place, part});
    });
    reach = std::max(reach, time.end);
  }
}

}  // namespace

std::span<const Segment> Timeline::in(Interval window) const {
  const auto first = std::ranges::partition_point(
      segments, [&](const Segment& one) { return one.time.end <= window.start; });
  return {first, std::partition_point(first, segments.end(),
                                      [&](const Segment& one) { return one.time.start < window.end; })};
}

Split Timeline::split(Interval window) const {
  Split split;
  for (const Segment& segment : in(window)) split[segment.part] += segment.time.within(window).ns();
  return split;
}

Timeline make_timeline(const GpuEvents& events, std::span<const Gap> gaps) {
  Timeline timeline;
  auto& segments = timeline.segments;
  segments.reserve(events.work.size() + (gaps.size() * 5 / 4));
  const auto merge_from = [&](std::size_t middle) {
    std::ranges::inplace_merge(segments, segments.begin() + static_cast<std::ptrdiff_t>(middle), {},
                               [](const Segment& segment) { return segment.time.start; });
  };
  for (const Part part : {Part::Compute, Part::Communication, Part::Copy}) {
    const std::size_t before = segments.size();
    add_busy_segments(events, part,
                      times_of_work(events, [&](std::size_t at) { return events.part_of(at) < part; }),
                      segments);
    merge_from(before);
  }
  const std::size_t busy = segments.size();
  add_idle_segments(events, gaps, segments);
  merge_from(busy);

  const Split whole = timeline.split(events.span);
  timeline.totals = {
      .span = events.span.ns(),
      .busy = events.span.ns() - whole.idle(),
      .idle = whole.idle(),
      .compute = whole[Part::Compute],
      .communication =
          times_of_work(events, [&](std::size_t at) { return events.part_of(at) == Part::Communication; })
              .covered_ns(),
      .exposed_communication = whole[Part::Communication],
      .memcpy = times_of_work(events, [&](std::size_t at) {
                  return events.work[at].kind == WorkKind::Copy;
                }).covered_ns()};
  return timeline;
}

}  // namespace gpusol::profiling
