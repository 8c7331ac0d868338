#include "analysis/plan/resizing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/scheduler_settings.hpp"
#include "analysis/plan/words.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

/// As they stand within a sentence.
constexpr auto resource_nouns =
    std::to_array<std::string_view>({"GPUs", "GPU memory", "CPU", "memory", "network", "storage I/O"});

/// "8 to 3 GPUs", or "100 to 48 GiB of memory".
std::string change_words(std::size_t id, const Resource& resource, Reading from, Reading to) {
  const bool needs_noun = resource.unit == "GiB" || resource.unit == "MB/s";
  return fmt::format("{} to {}{}", size_words(from), amount_words(to, resource.unit),
                     needs_noun ? fmt::format(" of {}", resource_nouns.at(id)) : "");
}

/// "from 8 to 7 GPUs and from 16 to 13 cores"
std::string changes_words(const WorkloadPlan& plan, const Sizes& from, const Sizes& to) {
  std::vector<std::string> parts;
  for (std::size_t id = 0; id < ResourceCount; ++id) {
    if (to.at(id)) parts.push_back("from " + change_words(id, plan.resources.at(id), from.at(id), to.at(id)));
  }
  return listed(parts);
}

Sizes sizes_of(const WorkloadPlan& plan, const auto& size) {
  Sizes sizes;
  for (std::size_t id = 0; id < ResourceCount; ++id) sizes.at(id) = size(id, plan.resources.at(id));
  return sizes;
}

Sizes allocated_sizes(const WorkloadPlan& plan) {
  return sizes_of(plan, [](std::size_t, const Resource& resource) { return resource.allocated; });
}

// Those that stay take over the work of the GPUs that go, so the rest is planned again afterwards. A job that
// has finished has no such work.
bool is_cut_now(const WorkloadPlan& plan, std::size_t id) {
  if (plan.resources.at(id).verdict != Verdict::Over) return false;
  if (id != CpuResource && id != MemoryResource) return id == GpuResource;
  return plan.has_finished || plan.resources[GpuResource].verdict != Verdict::Over;
}

std::string load_words(const WorkloadPlan& plan) {
  const Resource& gpu = plan.resources[GpuResource];
  if (gpu.verdict != Verdict::Over) return "It uses under half of that for 95% of the time.";
  if (plan.reclaimed_gpus > 0) {
    const std::string span = span_words(std::llround(plan.covered_hours * slots_per_hour));
    if (gpu.target == 0.0) return fmt::format("In {}, it did no work on any GPU.", span);
    return fmt::format("In {}, it did no work on {} of its GPUs.", span, size_words(plan.reclaimed_gpus));
  }
  const double coming = plan.forecast.cautious_peak;
  return fmt::format(
      "Its highest load in {} was {}{}.", span_words(std::llround(plan.covered_hours * slots_per_hour)),
      amount_words(gpu.max, "GPUs"),
      coming > 1.05 * *gpu.max ? ", and that may rise to " + amount_words(coming, "GPUs") + " within a month"
                               : "");
}

/// Empty unless it is a server of which the source says neither.
std::string_view blind_words(const WorkloadPlan& plan) {
  const Service& service = plan.service;
  const bool has_latency = service.first_token_s || service.per_token_s;
  if (plan.kind != Kind::Serving || (service.queue_pct && has_latency)) return {};
  if (service.queue_pct) return " No latency was seen in the data, so watch that yourself.";
  return has_latency ? " No queue was seen in the data, so watch that yourself."
                     : " No queue or latency was seen in the data, so watch those yourself.";
}

std::string_view month_words(const WorkloadPlan& plan) {
  return plan.kind == Kind::Serving && plan.covered_hours < 30 * 24
             ? " The data covers less than a month, so first ask the owner whether it has a monthly peak."
             : "";
}

/// One for each size on the way.
std::vector<Step> size_steps(const WorkloadPlan& plan) {
  std::vector<Step> steps;
  for (Sizes before = allocated_sizes(plan);;) {
    const Sizes after = sizes_of(plan, [&](std::size_t id, const Resource& resource) {
      return is_cut_now(plan, id) && steps.size() < resource.steps.size() ? resource.steps[steps.size()]
                                                                          : Reading{};
    });
    if (std::ranges::all_of(after, std::logical_not{})) return steps;
    if (after[GpuResource] == 0.0 && !plan.has_finished)
      return {{"Stop it, or start it again without GPUs.", resize_settings(plan, after)}};
    const bool is_large = std::ranges::any_of(std::views::zip(before, after), [](const auto& sizes) {
      return std::get<1>(sizes).value_or(INFINITY) < 0.799 * std::get<0>(sizes).value_or(0);
    });
    const bool is_safe = steps.empty() && plan.reclaimed_gpus > 0;
    steps.emplace_back(fmt::format("{} {}.{}", plan.has_finished ? "In its next run, go" : "Go",
                                   changes_words(plan, before, after),
                                   is_large && !is_safe ? " This step is larger than 20%." : ""),
                       resize_settings(plan, after));
    before = after;
  }
}

std::vector<Step> cut_steps(const WorkloadPlan& plan) {
  std::vector<Step> steps = size_steps(plan);
  if (plan.has_finished) return steps;
  if (plan.reclaimed_gpus > 0) {
    steps.insert(steps.begin(),
                 {"Ask the owner whether those GPUs are a standby, or hold work that is not saved."});
    if (steps.size() == 2) return steps;
  }
  steps.insert(
      steps.begin(),
      {fmt::format("Save this plan with `gpusol plan --json > plan.json`. After each step below, wait for a "
                   "day, and go "
                   "on only if `gpusol plan --check plan.json` says go-on.{}",
                   plan.off_peak ? " Make each step off-peak, " + window_words(*plan.off_peak) + '.' : "")});
  return steps;
}

}  // namespace

std::string window_words(const OffPeak& window) {
  return fmt::format("from {:02}:00 to {:02}:00", window.start_hour, window.end_hour);
}

std::optional<Advice> cut_advice(const WorkloadPlan& plan) {
  const Sizes targets = sizes_of(plan, [&](std::size_t id, const Resource& resource) {
    return is_cut_now(plan, id) ? resource.target : Reading{};
  });
  if (std::ranges::all_of(targets, std::logical_not{})) return std::nullopt;
  const std::string_view name = plan.demand->called();
  const Resource& gpu = plan.resources[GpuResource];
  if (plan.reclaimed_gpus > 0) {
    return Advice{
        .id = "reclaim",
        .title = fmt::format("Take back {} from {}", amount_words(gpu.allocated - gpu.target, "GPUs"), name),
        .summary = load_words(plan),
        .steps = cut_steps(plan)};
  }
  return Advice{.id = "scale-down",
                .title = fmt::format("Cut {} {}", name, changes_words(plan, allocated_sizes(plan), targets)),
                .summary = fmt::format("{} The new size leaves 20% of headroom above the peak.{}{}",
                                       load_words(plan), month_words(plan), blind_words(plan)),
                .steps = cut_steps(plan)};
}

std::optional<Advice> raise_advice(const WorkloadPlan& plan) {
  const Sizes targets = sizes_of(plan, [](std::size_t, const Resource& resource) {
    return resource.verdict == Verdict::Under ? resource.target : Reading{};
  });
  if (std::ranges::all_of(targets, std::logical_not{})) return std::nullopt;
  const std::string changes = changes_words(plan, allocated_sizes(plan), targets);
  Advice advice{.id = "scale-up", .title = fmt::format("Raise {} {}", plan.demand->called(), changes)};
  std::vector<std::string> reasons;
  for (const auto [title, resource] : std::views::zip(resource_titles, plan.resources)) {
    if (resource.verdict == Verdict::Under) reasons.push_back(fmt::format("{}: {}.", title, resource.note));
  }
  advice.summary = fmt::to_string(fmt::join(reasons, " "));
  advice.steps = {
      {fmt::format("Go {}.", changes), resize_settings(plan, targets)},
      {"Plan again afterwards, since the data of a full resource cannot show how much more is needed."}};
  return advice;
}

void add_first_step(WorkloadPlan& plan) {
  const Sizes first = sizes_of(plan, [&](std::size_t id, const Resource& resource) {
    return resource.verdict == Verdict::Under || is_cut_now(plan, id) ? resource.steps.front() : Reading{};
  });
  if (std::ranges::all_of(first, std::logical_not{})) return;
  plan.settings = resize_settings(plan, first);
  plan.watch = {
      plan.kind == Kind::Serving ? "its load (at most 80% of its GPUs)" : "the time that its work takes",
      "its memory (10% should stay free)"};
  const Service& now = plan.service;
  if (now.queue_pct) plan.watch.emplace_back("requests that wait or are preempted");
  if (now.tokens_per_s)
    plan.watch.push_back(fmt::format("throughput (now {} tokens/s)", rounded(now.tokens_per_s)));
  if (now.first_token_s)
    plan.watch.push_back(
        fmt::format("the time to the first token (now {})", with_unit(now.first_token_s, Unit::Duration)));
  if (now.per_token_s)
    plan.watch.push_back(
        fmt::format("the time per token (now {})", with_unit(now.per_token_s, Unit::Duration)));
}

}  // namespace gpusol::planning
