#include "analysis/profile/steady_window.hpp"

namespace gpusol::profiling {
namespace {

constexpr std::size_t max_listed_steps = 1000;

struct TimedStep {
  Interval time;  ///< Within the GPU's span.
  bool is_cut = false;
  Split split;
};

std::vector<TimedStep> timed_steps(const GpuEvents& events, const StepMarks& marks,
                                   const Timeline& timeline) {
  std::vector<TimedStep> steps;
  for (const Interval whole : steps_on_gpu(events, marks)) {
    const Interval time = whole.within(events.span);
    if (time.length() > 0) steps.push_back({time, time.ns() < 0.9 * whole.ns(), timeline.split(time)});
  }
  // A profiler that is stopped in a step leaves a last one without work.
  while (steps.size() > 1 && steps.back().split.idle() == steps.back().split.total()) steps.pop_back();
  return steps;
}

// Whether the step is far longer than any of the others. A server's may be, if it is not by idling.
bool stands_out(const TimedStep& step, std::span<const TimedStep> others, bool are_alike) {
  if (step.is_cut || step.split[Part::StartUp] > 0.1 * step.time.ns()) return true;
  double longest = 0;
  for (const TimedStep& other : others) longest = std::max(longest, other.time.ns());
  const double excess = (are_alike ? step.time.ns() : step.split.idle()) - longest;
  return excess > (others.size() > 1 ? 0.5 : 1) * longest;
}

std::span<const TimedStep> steady_steps(std::span<const TimedStep> steps, bool are_alike) {
  if (steps.size() > 2 &&
      stands_out(steps.back(), steps.first(steps.size() - 1).last(steps.size() / 2), are_alike))
    steps = steps.first(steps.size() - 1);
  // The later half is the measure, so that a job in which every fourth step is slow keeps them all.
  const auto later = steps.last((steps.size() + 1) / 2);
  const TimedStep longest =
      *std::ranges::max_element(later, {}, [](const TimedStep& step) { return step.time.ns(); });
  const std::array measure{longest, longest};
  while (steps.size() > later.size() &&
         stands_out(steps.front(), std::span{measure}.first(std::min(later.size(), 2UZ)), are_alike))
    steps = steps.subspan(1);
  return steps;
}

// Without steps to compare, the window starts after the last long gap of the start, and ends before one at
// the end.
Interval between_edges(const GpuEvents& events, std::span<const Gap> gaps, Interval window,
                       bool& is_cold_start) {
  const Interval whole = window;
  double set_up_ns = 0;
  std::size_t first_work = 0;
  for (const Gap& gap : gaps) {
    const double ns = gap.time.within(whole).ns();
    if (gap.kind == Gap::Kind::Ordinary || ns < 0.05 * whole.ns()) continue;
    if (gap.kind == Gap::Kind::SetUp) set_up_ns += ns;
    const bool is_at_end = gap.kind == Gap::Kind::Edge ? gap.next * 2UZ > events.work.size()
                                                       : gap.next * 20UZ > events.work.size() * 19;
    if (is_at_end) {
      window.end = std::min(window.end, gap.time.start);
    } else {
      window.start = gap.time.end;
      first_work = gap.next;
    }
  }
  is_cold_start =
      set_up_ns > whole.ns() / 2 && window.ns() < whole.ns() / 5 && events.work.size() - first_work < 1000;
  return is_cold_start || window.length() == 0 ? whole : window;
}

// A whole program's trace begins with little work and much idle time. The steady part starts where the work
// comes at half its later pace or more, if that is within the first quarter of the work.
Nanos end_of_warm_up(const GpuEvents& events, const Timeline& timeline, Interval window) {
  const auto work = events.work;
  if (work.size() < 100) return window.start;
  const std::size_t quarter = work.size() / 4;
  const std::size_t late = work.size() - 1 - (work.size() / 20);
  const double pace_ns =
      Interval{work[quarter].time.start, work[late].time.start}.ns() / static_cast<double>(late - quarter);
  double most_ns = window.ns() / 4;
  Nanos end = window.start;
  for (std::size_t at = 0; at <= quarter && work[at].time.start < window.end; ++at) {
    const double excess_ns =
        Interval{window.start, work[at].time.start}.ns() - (2 * pace_ns * static_cast<double>(at));
    if (excess_ns <= most_ns) continue;
    most_ns = excess_ns;
    end = work[at].time.start;
  }
  const Split before = timeline.split({window.start, end});
  return before.idle() - before[Part::Loader] > before.total() / 2 ? end : window.start;
}

}  // namespace

Interval choose_steady_window(const GpuEvents& events, const StepMarks& marks, std::span<const Gap> gaps,
                              const Timeline& timeline, GpuProfile& profile) {
  Steady& steady = profile.steady;
  const auto steps = timed_steps(events, marks, timeline);
  Interval window = events.span;
  if (!steps.empty()) {
    const auto kept = steady_steps(steps, marks.are_alike);
    window = {kept.front().time.start, kept.back().time.end};
    steady.steps = kept.size();
    steady.marked_by = marks.marked_by;
    steady.has_whole_steps = kept.size() > 2 || std::ranges::none_of(kept, &TimedStep::is_cut);
  }
  if (steady.steps < 2) {
    const Interval inner = between_edges(events, gaps, window, steady.is_cold_start);
    steady.has_whole_steps = steady.has_whole_steps && inner.length() == window.length();
    window = inner;
  }
  if (steady.steps == 0 && !steady.is_cold_start) window.start = end_of_warm_up(events, timeline, window);
  steady.from_ns = events.offset_of(window.start);
  steady.to_ns = events.offset_of(window.end);
  steady.split = timeline.split(window);
  for (const TimedStep& step : steps | std::views::take(max_listed_steps)) {
    profile.steps.push_back({.from_ns = events.offset_of(step.time.start),
                             .is_steady = !steady.is_cold_start && step.time.within(window).length() > 0,
                             .split = step.split});
  }
  return window;
}

}  // namespace gpusol::profiling
