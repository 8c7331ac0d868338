#include "analysis/report/headline.hpp"

#include <fmt/format.h>
#include <map>

#include "model/figures.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

using Role = Headline::Role;

// A GPU is at work from this share of the time on.
constexpr double min_working_pct = 1;

// What one GPU did, at a moment or over a run.
struct Activity {
  Reading level_pct;  ///< How much it worked. Missing when nothing shows that.
  Rollup busy, compute, memory;
  bool is_busy_read = false, is_lower_bound = false;
  bool is_of_slices = false;  ///< The figures are those of some slices, and not of the whole card.

  [[nodiscard]] bool works() const { return level_pct.value_or(0) >= min_working_pct; }

  // Counters at zero do not prove that no kernel runs.
  [[nodiscard]] bool is_known() const { return is_busy_read || works(); }

  void add_slice(const Activity& slice) {
    if (!is_of_slices) *this = {.is_of_slices = true};
    is_busy_read = is_busy_read || slice.is_busy_read;
    if (!slice.works()) return;
    level_pct = slice.level_pct;
    busy.add(slice.busy);
    compute.add(slice.compute);
    memory.add(slice.memory);
    is_lower_bound = is_lower_bound || slice.is_lower_bound;
  }
};

Activity activity_of(const GpuReadings& r) {
  const auto rollup = [](Reading value) {
    return value ? Rollup{*value, *value, *value, Seconds{1}} : Rollup{};
  };
  const Reading busy = effective_busy(r);
  return {.level_pct = busy.or_else(r.sm_active_pct).or_else(r.compute_sol_pct).or_else(r.memory_sol_pct),
          .busy = rollup(busy),
          .compute = rollup(r.compute_sol_pct),
          .memory = rollup(r.memory_sol_pct),
          .is_busy_read = bool{busy},
          .is_lower_bound = compute_is_lower_bound(r)};
}

Activity activity_of(const Gpu& gpu) {
  Activity activity = activity_of(gpu.readings);
  if (activity.is_known()) return activity;
  for (const Slice& slice : gpu.slices) activity.add_slice(activity_of(slice.readings));
  return activity;
}

// `working_time` is how long the run's steady state was. A GPU that worked for only a sliver of it is idle.
Activity activity_of(const GpuSeries& gpu, const Stages& stages, Seconds working_time) {
  const GpuStats all = all_of(stages);
  const GpuStats& steady = stages[Stage::Steady].stats;
  const GpuStats& stats = steady.empty() ? all : steady;
  const auto level = [&](signal::Gpu signal) {
    if (steady.empty()) return all.mean(signal);
    return steady.mean(signal).times(steady.covered /
                                     std::max(steady.covered, std::min(all.covered, working_time)));
  };
  return {.level_pct = level(signal::Busy)
                           .or_else(level(signal::SmActive))
                           .or_else(level(signal::Compute))
                           .or_else(level(signal::Memory)),
          .busy = stats.signals[signal::Busy],
          .compute = stats.signals[signal::Compute],
          .memory = stats.signals[signal::Memory],
          .is_busy_read = bool{stats.mean(signal::Busy)},
          .is_lower_bound = !gpu.read_fp32 || !stats.mean(signal::Tensor)};
}

// A mean over only some of them would pass for one over all, so it is missing if any lacks the figure.
Reading mean_over(std::span<const Activity> working, Rollup Activity::* figure) {
  Rollup sum;
  for (const Activity& gpu : working) {
    if ((gpu.*figure).empty()) return {};
    sum.add(gpu.*figure);
  }
  return sum.mean();
}

std::string lead_of(std::size_t count, std::size_t working, bool are_all_known) {
  const std::string all = whole_number(static_cast<double>(count));
  if (count == 0) return "No GPU was found.";
  if (working == 0 && !are_all_known) return "No GPU is known to be at work.";
  if (working == 0) return count == 1 ? "The GPU is idle." : fmt::format("All {} GPUs are idle.", all);
  if (count == 1) return "At work";
  return fmt::format("{}{} of {} GPUs at work", are_all_known ? "" : "At least ",
                     whole_number(static_cast<double>(working)), all);
}

// `scope` says what time the figures are of, unless it is all of it.
Headline make_headline(std::vector<Activity> gpus, std::string_view scope, bool has_throughput) {
  Headline headline{.knows_activity = std::ranges::any_of(gpus, &Activity::is_known)};
  const std::size_t count = gpus.size();
  const bool are_all_known = std::ranges::all_of(gpus, &Activity::is_known);
  std::erase_if(gpus, [](const Activity& gpu) { return !gpu.works(); });
  auto& parts = headline.parts;
  parts.emplace_back(Role::Lead, lead_of(count, gpus.size(), are_all_known));
  if (gpus.empty()) return headline;

  const auto add = [&](Role role, Reading figure, bool is_lower_bound, std::string_view words) {
    if (!figure) return;
    parts.emplace_back(Role::Words, parts.size() == 1 ? ": " : ", ");
    parts.emplace_back(role, compute_sol(figure, is_lower_bound));
    parts.emplace_back(Role::Words, std::string{words});
  };
  const Reading compute = mean_over(gpus, &Activity::compute);
  const Reading memory = mean_over(gpus, &Activity::memory);
  add(Role::Busy, mean_over(gpus, &Activity::busy), false, " busy");
  add(Role::Compute, compute, std::ranges::any_of(gpus, &Activity::is_lower_bound), " of peak arithmetic");
  add(Role::Memory, memory, false, " of peak bandwidth");

  std::string end;
  if (parts.size() > 1 && std::ranges::any_of(gpus, &Activity::is_of_slices)) end = " on the slices in use";
  end.append(scope).append(".");
  if (!compute && !memory && !has_throughput) {
    const auto has_sol = [](const Activity& gpu) { return !gpu.compute.empty() || !gpu.memory.empty(); };
    end += std::ranges::any_of(gpus, has_sol) ? " Not all of them have counters."
                                              : " Without counters, throughput cannot be judged.";
  }
  parts.emplace_back(Role::Words, std::move(end));
  return headline;
}

}  // namespace

std::string Headline::text() const {
  std::string all;
  for (const Part& part : parts) all += part.text;
  return all;
}

bool is_at_work(const Gpu& gpu) { return activity_of(gpu).works(); }

Headline headline_of(const Frame& frame) {
  std::vector<Activity> gpus;
  gpus.reserve(frame.gpus.size());
  for (const Gpu& gpu : frame.gpus) gpus.push_back(activity_of(gpu));
  return make_headline(std::move(gpus), "", false);
}

Headline headline_of(const RunSeries& series, std::span<const Phase> phases, bool has_throughput) {
  const auto subjects = series.subjects();
  if (subjects.empty()) return {};
  const std::string mark = work_phases(series, subjects).main;
  const Seconds working_time = steady_state(series).span.length();
  const auto activity = [&](const GpuSeries& gpu) {
    return activity_of(gpu, stages_of(gpu, mark, series.limits()), working_time);
  };
  std::map<std::string_view, Activity> cards;
  for (const GpuSeries* gpu : subjects) {
    const auto [card, is_new] = cards.try_emplace(gpu->card);
    // A card's total counts the slices of other jobs too.
    if (is_new && (gpu->id == gpu->card || series.jobs().empty()))
      card->second = activity(*series.find(gpu->card));
    if (gpu->id != gpu->card && (card->second.is_of_slices || !card->second.is_known()))
      card->second.add_slice(activity(*gpu));
  }
  std::vector<Activity> gpus;
  gpus.reserve(cards.size());
  for (const auto& [id, card] : cards) gpus.push_back(card);

  std::string scope;
  const auto main = std::ranges::find_if(phases, &Phase::is_main);
  if (main != phases.end() && main->share_pct < 99)
    scope = main->is_marked ? fmt::format(" in '{}'", main->name) : " in the steady state";
  return make_headline(std::move(gpus), scope, has_throughput);
}

}  // namespace gpusol
