// A thread that waits for the GPU and one that the GPU waits for look alike in a stack. docs/capture.md has
// how they are told apart.

#include "analysis/capture/stack_summary.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "analysis/capture/stack_places.hpp"
#include "base/number_format.hpp"

namespace gpusol {
namespace {

using StackTimes = std::vector<StackTime>;

StackTimes stacks_where(std::span<const StackTime> stacks, const auto& holds) {
  return {std::from_range, stacks | std::views::filter(holds)};
}

std::string gpu_of_process(const ActivityLog& activity, int pid) {
  const auto found = activity.gpus_by_pid().find(pid);
  return found == activity.gpus_by_pid().end() ? "" : found->second;
}

StackTimes time_stacks(const profiling::SampledStacks& sampled, const ActivityLog& activity, Time from,
                       bool with_traced) {
  StackTimes stacks;
  const auto& moments = activity.moments();
  for (const profiling::SampledStack& stack : sampled.stacks) {
    StackTime time{.pid = stack.pid, .is_main_thread = stack.is_main_thread, .frames = stack.frames};
    const std::string gpu = gpu_of_process(activity, stack.pid);
    for (const auto& [start, end] : stack.times) {
      const Span span{std::max(start, from), end};
      auto moment =
          std::ranges::upper_bound(moments, span.from, {}, [](const auto& one) { return one.span.to; });
      for (; moment != moments.end() && moment->span.from < span.to; ++moment) {
        if (moment->is_traced && !with_traced) continue;
        const double seconds = span.within(moment->span).length().count();
        const Reading idle = moment->idle_share(gpu);
        time.seconds += seconds;
        time.read_s += idle ? seconds : 0;
        time.idle_s += seconds * idle.value_or(0);
      }
    }
    if (time.seconds > 0) stacks.push_back(time);
  }
  return stacks;
}

// The job's loop runs in the processes on its GPUs. Where those are not known, it runs in any that works in
// the user's code, which a launcher does not.
void assign_roles(StackTimes& stacks, const StackPlaces& places, const ActivityLog& activity) {
  std::set<int> workers;
  for (StackTime& stack : stacks) {
    if (const auto own = places.frames_of_worker(stack.frames); !own.empty()) {
      stack.frames = own;
      stack.role = ThreadRole::LoaderWorker;
      workers.insert(stack.pid);
    }
  }
  std::array<std::set<int>, 3> tiers;
  for (const StackTime& stack : stacks) {
    if (workers.contains(stack.pid) || !stack.is_main_thread) continue;
    if (activity.gpus_by_pid().contains(stack.pid)) tiers[0].insert(stack.pid);
    const bool works = places.is_in_loader(stack) || !places.waits_for_helper(stack);
    tiers.at(works && places.has_users_code(stack) ? 1 : 2).insert(stack.pid);
  }
  const auto* mains = std::ranges::find_if_not(tiers, &std::set<int>::empty);
  for (StackTime& stack : stacks) {
    if (mains != tiers.end() && stack.is_main_thread && mains->contains(stack.pid))
      stack.role = ThreadRole::Main;
  }
  // Of the rest, only work in the user's code counts. A forked pool's idle workers still have such frames.
  std::erase_if(stacks, [&](const StackTime& stack) {
    return stack.role == ThreadRole::Helper &&
           (!places.has_users_code(stack) || places.waits_for_helper(stack) ||
            (workers.contains(stack.pid) && stack.is_main_thread));
  });
}

Reading idle_share_of(std::span<const StackTime> stacks) {
  double read_s = 0;
  double idle_s = 0;
  for (const StackTime& stack : stacks) {
    read_s += stack.read_s;
    idle_s += stack.idle_s;
  }
  return read_s > 0.5 * seconds_of(stacks) ? idle_s / read_s : Reading{};
}

/// One call of a main thread, with all that is under it.
struct WaitCall {
  StackTimes stacks;
  double share = 0;
  double contrast = 0;  ///< How much more than usual the GPU idles during it.
  bool is_clear = false;

  [[nodiscard]] bool overlaps(const WaitCall& other) const {
    return std::ranges::any_of(stacks, [&](const StackTime& stack) {
      return std::ranges::contains(other.stacks, stack.frames.data(),
                                   [](const StackTime& one) { return one.frames.data(); });
    });
  }
};

std::vector<WaitCall> calls_that_could_fill(double idle, std::span<const StackTime> main,
                                            const StackPlaces& places) {
  constexpr double max_relief = 0.1;
  std::map<std::vector<std::size_t>, WaitCall> by_path;
  for (const StackTime& stack : main) {
    for (std::size_t depth = 1; depth <= stack.frames.size() && !places.waits_for_gpu(stack); ++depth)
      by_path[{std::from_range, stack.frames.first(depth)}].stacks.push_back(stack);
  }
  const double whole_s = seconds_of(main);
  std::vector<WaitCall> calls;
  for (WaitCall& call : by_path | std::views::values) {
    call.share = seconds_of(call.stacks) / whole_s;
    call.contrast = idle_share_of(call.stacks).value_or(idle) - idle;
    if (call.share >= 0.4 * idle && call.contrast > -max_relief) calls.push_back(std::move(call));
  }
  return calls;
}

std::optional<WaitCall> find_wait_call(double idle, std::span<const StackTime> main,
                                       const StackPlaces& places) {
  auto calls = calls_that_could_fill(idle, main, places);
  if (calls.empty()) return std::nullopt;
  // Steps that are longer than the samples show in which call the GPU idles.
  WaitCall best =
      std::ranges::max(calls, {}, [](const WaitCall& call) { return call.share * call.contrast; });
  best.is_clear = best.contrast >= 0.15;
  if (best.is_clear) return best;

  const auto misfit = [&](const WaitCall& call) { return std::abs(call.share - idle); };
  const auto fits_work = [&](const WaitCall& call) {
    return std::abs(call.share - (1 - idle)) + 0.05 < misfit(call);
  };
  if (!std::ranges::all_of(calls, fits_work)) std::erase_if(calls, fits_work);
  const double tolerance = std::max(0.08, 0.25 * idle);
  const WaitCall nearest = std::ranges::min(calls, {}, misfit);
  best = nearest;
  bool has_rival = false;
  for (const WaitCall& call : calls) {
    if (misfit(call) > std::max(tolerance, misfit(nearest) + 0.08) || call.overlaps(nearest)) continue;
    has_rival = true;
    if (call.contrast > best.contrast + 0.02) best = call;
  }
  // The GPU also idles in the many small things of a step.
  const bool fills_most = best.share >= 0.6 * idle && best.share <= idle && !fits_work(best);
  best.is_clear = !has_rival && (misfit(best) <= tolerance || fills_most);
  return best;
}

std::optional<WaitSuspect> find_suspect(std::span<const StackTime> main, std::span<const StackTime> all,
                                        const StackPlaces& places) {
  const double idle = idle_share_of(main).value_or(0);
  if (idle < 0.05) return std::nullopt;
  WaitSuspect suspect;
  StackTimes chosen = stacks_where(main, [&](const StackTime& stack) { return places.is_in_loader(stack); });
  suspect.is_clear = suspect.is_loader = seconds_of(chosen) >= 0.5 * idle * seconds_of(main);
  if (!suspect.is_loader) {
    auto call = find_wait_call(idle, main, places);
    if (!call) return std::nullopt;
    chosen = std::move(call->stacks);
    suspect.is_clear = call->is_clear;
  }
  suspect.main_pct = 100 * seconds_of(chosen) / seconds_of(main);

  const auto waiting =
      stacks_where(chosen, [&](const StackTime& stack) { return places.waits_for_helper(stack); });
  const ThreadRole awaited = std::ranges::contains(all, ThreadRole::LoaderWorker, &StackTime::role)
                                 ? ThreadRole::LoaderWorker
                                 : ThreadRole::Helper;
  const auto work = stacks_where(
      all, [&](const StackTime& stack) { return stack.role == awaited && !places.waits_for_helper(stack); });
  std::vector<StackPlace> ranked;
  if (seconds_of(waiting) > 0.5 * seconds_of(chosen)) ranked = places.rank(work, work);
  // Any other thread may be busy with something else.
  if (!ranked.empty() && (!suspect.is_loader || awaited == ThreadRole::Helper)) suspect.is_clear = false;
  if (ranked.empty()) ranked = places.rank(chosen, main);
  if (ranked.empty()) return std::nullopt;
  suspect.place = std::move(ranked.front());
  return suspect;
}

}  // namespace

StackSummary summarize_stacks(const profiling::SampledStacks& sampled, const ActivityLog& activity, Time from,
                              std::string_view folder) {
  constexpr double min_length_s = 0.5;
  const StackPlaces places{sampled.frames, folder};
  StackSummary summary;
  StackTimes stacks;
  std::map<int, StackTimes> mains;
  for (const bool with_traced : {false, true}) {
    stacks = time_stacks(sampled, activity, from, with_traced);
    assign_roles(stacks, places, activity);
    mains.clear();
    for (const StackTime& stack : stacks) {
      if (stack.role == ThreadRole::Main) mains[stack.pid].push_back(stack);
    }
    for (const StackTimes& main : mains | std::views::values)
      summary.length = std::max(summary.length, Seconds{seconds_of(main)});
    if (summary.length.count() >= 2 * min_length_s) break;
  }
  if (summary.length.count() < min_length_s)
    return {.problem = "py-spy had too little time to sample the job"};

  for (const ThreadRole role : {ThreadRole::Main, ThreadRole::LoaderWorker, ThreadRole::Helper}) {
    const auto own = stacks_where(stacks, [&](const StackTime& stack) { return stack.role == role; });
    if (role == ThreadRole::Main) summary.waited_pct = idle_share_of(own).times(100);
    for (StackPlace& place : places.rank(own, own) | std::views::take(10)) {
      if (place.share_pct >= 1) summary.places.push_back(std::move(place));
    }
  }
  for (const auto& [pid, main] : mains) {
    if (auto suspect = find_suspect(main, stacks, places)) {
      suspect->gpu = gpu_of_process(activity, pid);
      summary.suspects.push_back(std::move(*suspect));
    }
  }
  std::ranges::stable_sort(summary.suspects, std::greater{}, [](const WaitSuspect& suspect) {
    return std::pair{suspect.is_clear, suspect.main_pct};
  });
  return summary;
}

std::string wait_clause(const WaitSuspect& suspect) {
  const StackPlace& place = suspect.place;
  const std::string_view amount = place.share_pct >= 50 ? "mostly" : "most often";
  if (suspect.is_loader) {
    return fmt::format("for the DataLoader, {} in {}{}", amount, place.brief,
                       place.role == ThreadRole::LoaderWorker ? ", which its workers run" : "");
  }
  return fmt::format("{}for {}, {} in {}", suspect.is_clear ? "" : "probably ",
                     place.role == ThreadRole::Main ? "the job's main thread" : "another thread or process",
                     amount, place.brief);
}

std::string StackSummary::text() const {
  if (!problem.empty()) return fmt::format("There are no Python stacks, since {}.", problem);
  std::string sampled = fmt::format("Python's stacks were sampled for {}.", duration(length));
  if (!waited_pct) return sampled;
  return fmt::format("{} The GPU waited {} of that time{}.", sampled, percent(waited_pct),
                     suspects.empty() ? "" : ' ' + wait_clause(suspects.front()));
}

}  // namespace gpusol
