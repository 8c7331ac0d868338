#include "analysis/profile/steps.hpp"

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

// Annotations by their names without digits, so that "step 1" and "step 2" are of one kind.
std::map<std::string, StepMarks> annotation_kinds(const GpuEvents& events) {
  std::map<std::string, StepMarks> kinds;
  std::unordered_map<NameId, StepMarks*> by_name;
  const CallTree& tree = events.index->tree;
  for (const RangeId id : tree.annotations()) {
    if (!events.owns(tree[id])) continue;
    StepMarks*& marks = by_name[tree[id].name];
    if (marks == nullptr) {
      const auto name = events.index->name_of(id);
      std::string kind{name};
      std::erase_if(kind, is_digit);
      for (const auto known :
           {profiler_step_mark, loader_mark, std::string_view{"execute_"}, std::string_view{"step["}}) {
        if (name.starts_with(known)) kind = known;
      }
      marks = &kinds[kind];
      if (marks->marked_by.empty())
        *marks = {.marked_by = name.starts_with(kind) ? kind : std::string{name}, .thread = tree[id].thread};
    }
    // One inside another of its kind is no further step.
    if (marks->times.empty() || tree[id].time.end > marks->times.back().end)
      marks->times.push_back(tree[id].time);
  }
  return kinds;
}

// The times from each mark to the next, for a mark that takes only a part of its step.
StepMarks between_marks(StepMarks marks, Nanos Interval::* side) {
  for (std::size_t at = 0; at + 1 < marks.times.size(); ++at)
    marks.times[at] = {marks.times[at].*side, marks.times[at + 1].*side};
  marks.times.pop_back();
  return marks;
}

bool fills_trace(const StepMarks& marks, Interval span) {
  double inside = 0;
  for (const Interval time : marks.times) inside += time.within(span).ns();
  return marks.times.size() >= 3 && inside > 0 && inside >= 0.7 * span.ns();
}

}  // namespace

StepMarks find_steps(const GpuEvents& events) {
  auto kinds = annotation_kinds(events);
  if (const auto found = kinds.find(std::string{profiler_step_mark}); found != kinds.end())
    return found->second;
  for (const auto& [kind, marks] : kinds) {
    if (kind.starts_with("Optimizer.step") && marks.times.size() >= 2)
      return between_marks(marks, &Interval::end);
  }
  for (const char* server : {"execute_", "step["}) {
    const auto found = kinds.find(server);
    if (found == kinds.end()) continue;
    found->second.are_alike = false;
    found->second.marked_by += "…";
    return found->second;
  }
  if (const StepMarks& loads = kinds[std::string{loader_mark}]; loads.times.size() >= 3)
    return between_marks(loads, &Interval::start);
  const StepMarks* fewest = nullptr;
  for (const StepMarks& marks : kinds | std::views::values) {
    if (fills_trace(marks, events.span) && (fewest == nullptr || marks.times.size() < fewest->times.size()))
      fewest = &marks;
  }
  return fewest != nullptr ? *fewest : StepMarks{};
}

// A step ends on the GPU when all that was launched in it has run, or when the CPU leaves it, whichever is
// later.
std::vector<Interval> steps_on_gpu(const GpuEvents& events, const StepMarks& marks) {
  if (marks.times.empty()) return {};
  std::vector<Nanos> on_cpu;
  on_cpu.reserve(marks.times.size() + 1);
  for (const Interval time : marks.times) on_cpu.push_back(time.start);
  on_cpu.push_back(marks.times.back().end);
  std::ranges::sort(on_cpu);

  std::vector<Nanos> on_gpu = on_cpu;
  const CallTree& tree = events.index->tree;
  for (const auto [work, origin] : std::views::zip(events.work, events.origins)) {
    if (origin.launch == no_range && !tree.predates_trace(work)) continue;
    const Nanos launched = origin.launch == no_range ? -max_time - 1 : tree[origin.launch].time.start;
    const auto edge = static_cast<std::size_t>(std::ranges::upper_bound(on_cpu, launched) - on_cpu.begin());
    if (edge < on_gpu.size()) on_gpu[edge] = std::max(on_gpu[edge], work.time.end);
  }
  std::vector<Interval> steps;
  for (std::size_t at = 1; at < on_gpu.size(); ++at) {
    on_gpu[at] = std::max(on_gpu[at], on_gpu[at - 1]);
    steps.push_back({on_gpu[at - 1], on_gpu[at]});
  }
  return steps;
}

}  // namespace gpusol::profiling
