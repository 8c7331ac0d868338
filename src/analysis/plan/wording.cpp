#include "analysis/plan/wording.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "analysis/plan/resizing.hpp"
#include "analysis/plan/words.hpp"
#include "analysis/usage/hour_words.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

/// "2026-01-05 10:00", in the user's zone.
std::string minute_words(Time time, const PlanOptions& options) {
  return date_words(time, options) + ' ' + to_rfc3339(time + options.zone_offset(time)).substr(11, 5);
}

std::string zone_words(Time time, const PlanOptions& options) {
  const auto minutes = std::chrono::floor<std::chrono::minutes>(options.zone_offset(time)).count();
  return minutes == 0 ? "UTC"
                      : fmt::format("UTC{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                                    std::abs(minutes) % 60);
}

std::string span_sentence(const Plan& plan) {
  const DataSpan span = plan.demands->span();
  const std::string length = span_words(span.end - span.first);
  if (!span.is_dated) return fmt::format("The data covers {}.", length);
  const Time end = start_of(span.end);
  std::string text = fmt::format("The data covers {}, up to {} {}.", length, minute_words(end, plan.options),
                                 zone_words(end, plan.options));
  if (const Seconds age = plan.age().value_or(Seconds{}); age > std::chrono::days{1}) {
    text += fmt::format(" It is {} old, so plan again from new data before you act.",
                        counted(static_cast<std::uint64_t>(age / std::chrono::days{1}), "day"));
  }
  return text;
}

std::string hours_sentence(const Plan& plan) {
  const GpuHours& hours = plan.total.hours;
  std::vector<std::string> sentences;
  if (hours.busy + hours.idle > 0) {
    sentences.push_back(fmt::format("Of {} allocated {}, {} {} idle, which is {}.",
                                    size_words(hours.allocated()), gpu_hour_noun(hours.allocated()),
                                    hours_words(priced_part(plan.total, &GpuHours::idle), plan.options),
                                    was_or_were(hours.idle), percent(100 * hours.idle / hours.allocated())));
  }
  if (hours.unmeasured >= 1)
    sentences.push_back(
        fmt::format("The use of {} was not measured.", amount_words(hours.unmeasured, "GPU-hours")));
  if (hours.unallocated >= 1) {
    sentences.push_back(
        fmt::format("{} {} not allocated to anyone.",
                    hours_words(priced_part(plan.total, &GpuHours::unallocated), plan.options),
                    was_or_were(hours.unallocated)));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

std::string verdicts_sentence(const Plan& plan) {
  if (plan.workloads.size() < 2) return {};
  std::array<std::size_t, verdict_names.size()> counts{};
  for (const WorkloadPlan& own : plan.workloads)
    ++counts.at(std::to_underlying(own.resources[GpuResource].verdict));
  std::vector<std::string> parts;
  for (const auto [count, words] : std::views::zip(
           counts,
           std::array{"too many GPUs", "the right number of GPUs", "too few GPUs", "too little data"})) {
    if (count > 0) parts.push_back(fmt::format("{} {} {}", count, count == 1 ? "has" : "have", words));
  }
  return fmt::format(
      "Of {}, {}.", counted(plan.workloads.size(), group_by_names.at(std::to_underlying(plan.demands->by()))),
      listed(parts));
}

std::string path_words(std::string_view title, const Resource& r, const WorkloadPlan& own) {
  std::string path = fmt::format("{}: {}", title, size_words(r.allocated));
  for (const auto [at, step] : std::views::enumerate(r.steps)) {
    if (r.steps.size() <= 6 || at < 3 || step == r.steps.back()) {
      path += " → " + (step == r.steps.back() ? amount_words(step, r.unit) : size_words(step));
    } else if (at == 3) {
      path += " → …";
    }
  }
  if (r.verdict != Verdict::Over || !r.over_capacity_pct || r.target == 0.0) return path + '.';
  return fmt::format("{}. With {}, the {} in the data would {}.", path, amount_words(r.backtest_size, r.unit),
                     span_words(std::llround(own.covered_hours * slots_per_hour)),
                     *r.over_capacity_pct == 0
                         ? "never have run short"
                         : fmt::format("have run short for {} of the time", percent(r.over_capacity_pct)));
}

std::string timing_words(const WorkloadPlan& own, const PlanOptions& options) {
  if (own.has_finished) return "Make the change at its next run.";
  const auto& window = own.off_peak;
  if (!window) return "Its load shows no off-peak hours.";
  std::string hours = fmt::format("Its off-peak hours are {}.", window_words(*window));
  if (!window->next) return hours;
  return fmt::format("{}{} {} {}.",
                     window->is_peak_now.value_or(false) ? "Now is peak time, so cut nothing now. " : "",
                     hours, *window->next <= options.now ? "They began at" : "They next begin at",
                     minute_words(*window->next, options));
}

std::string growth_words(const Trend& trend, const PlanOptions& options) {
  if (!trend.gpus_per_month) return "A trend takes at least 5 whole days of data.";
  const double change = *trend.gpus_per_month;
  if (std::abs(change) <= std::max(0.05, *trend.uncertainty)) return "The daily peak shows no clear trend.";
  std::string words = fmt::format("The daily peak {} by {:.1f} ± {:.1f} GPUs a month.",
                                  change > 0 ? "rises" : "falls", std::abs(change), *trend.uncertainty);
  if (!trend.runs_out) return words;
  const std::string likely = date_words(*trend.runs_out, options);
  const std::string earliest = date_words(trend.earliest.value_or(*trend.runs_out), options);
  return fmt::format("{} At that rate, its headroom is used up by {}{}.", words, likely,
                     earliest == likely ? "" : ", or at the earliest by " + earliest);
}

std::string trend_words(const Trend& trend, const PlanOptions& options) {
  std::string words = growth_words(trend, options);
  if (trend.uptime_pct.value_or(100) < 99.995)
    words += fmt::format(" Its GPUs were up for {}% of the time that has data.", fixed(trend.uptime_pct, 2));
  for (const auto& [name, drift] : {std::pair{"Throughput", trend.throughput_drift_pct},
                                    {"The time to the first token", trend.first_token_drift_pct},
                                    {"The time per token", trend.per_token_drift_pct}}) {
    if (std::abs(drift.value_or(0)) >= 5)
      words +=
          fmt::format(" {} has {} by {}.", name, *drift > 0 ? "risen" : "fallen", percent(std::abs(*drift)));
  }
  return words;
}

}  // namespace

std::string headline_of(const Plan& plan) {
  std::size_t saving = 0;
  std::size_t adding = 0;
  const auto actions = plan.actions();
  for (const Advice* action : actions) {
    saving += action->saving.gpu_hours.value_or(0) > 0 ? 1 : 0;
    adding += action->saving.gpu_hours.value_or(0) < 0 ? 1 : 0;
  }
  std::vector<std::string> sentences;
  if (plan.options.is_partial)
    sentences.emplace_back("Part of the data could not be read, so no cut is advised.");
  const PricedHours net = plan.saving();
  if (saving + adding > 0) {
    const double sign = *net.gpu_hours < 0 ? -1 : 1;
    sentences.push_back(fmt::format("{} would {} about {} a month.", counted(saving + adding, "action"),
                                    sign < 0 ? "add" : "save", hours_words(net.times(sign), plan.options)));
  }
  if (saving > 0 && adding > 0) {
    sentences.push_back(fmt::format("The cuts save {}, and {} with too few GPUs {} {} more.",
                                    hours_words(plan.saved, plan.options), counted(adding, "workload"),
                                    adding == 1 ? "needs" : "need", hours_words(plan.added, plan.options)));
  }
  if (!sentences.empty()) return fmt::to_string(fmt::join(sentences, " "));
  if (!actions.empty())
    return fmt::format("{} {} advised, with no monthly saving that the data can confirm.",
                       counted(actions.size(), "action"), actions.size() == 1 ? "is" : "are");
  const bool is_judged = std::ranges::any_of(plan.workloads, [](const WorkloadPlan& own) {
    return own.resources[GpuResource].verdict != Verdict::TooLittleData;
  });
  if (plan.workloads.empty()) return "Nothing ran on these GPUs.";
  return is_judged ? "No change to the number of GPUs is advised."
                   : "There is too little data to advise a change.";
}

std::vector<std::string> summary_of(const Plan& plan) {
  std::vector sentences{span_sentence(plan), hours_sentence(plan), verdicts_sentence(plan)};
  std::erase(sentences, "");
  return sentences;
}

std::string owner_of(const Demand* subject) {
  if (subject == nullptr) return "the cluster's administrator";
  if (!subject->user.empty()) return subject->user;
  if (!subject->name_space.empty()) return "namespace " + subject->name_space;
  return subject->is_machine ? "the machine's administrator" : "whoever started " + subject->name;
}

std::string saving_words(const Advice& advice, const PlanOptions& options) {
  const Reading hours = advice.saving.gpu_hours;
  if (hours.value_or(0) == 0) return {};
  const double sign = *hours < 0 ? -1 : 1;
  return fmt::format("{} about {} a month.", sign < 0 ? "Adds" : "Saves",
                     hours_words(advice.saving.times(sign), options));
}

std::string description_of(const WorkloadPlan& own) {
  constexpr std::array kinds{"serving", "training", "development"};
  constexpr std::array bases{"the server's tokens and KV cache",
                             "the activity of the GPUs' multiprocessors (SMs)", "the GPUs' busy time"};
  return fmt::format(
      "It counts as {}, since {}.{}{}", kinds.at(std::to_underlying(own.kind)), own.kind_reason,
      own.has_finished ? " It has finished." : "",
      own.basis ? fmt::format(" Its load is taken from {}.", bases.at(std::to_underlying(*own.basis))) : "");
}

std::vector<PlanFact> facts_of(const WorkloadPlan& own, const Plan& plan) {
  std::vector<PlanFact> facts;
  for (const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.steps.empty()) facts.emplace_back("Path", path_words(title, resource, own));
  }
  if (!own.watch.empty()) {
    facts.emplace_back("When", timing_words(own, plan.options));
    facts.emplace_back("Watch", fmt::format("After a step, watch {}.", listed(own.watch)));
  }
  if (own.account.hours.busy_pct()) {
    facts.emplace_back("Hours", fmt::format("It had {}, of which {} were idle.",
                                            hours_words(own.allocated_hours(), plan.options),
                                            hours_words(own.wasted_hours(), plan.options)));
  }
  if (own.has_finished || own.covered_hours < 24) return facts;
  if (own.load_now) {
    facts.emplace_back(
        "Now", fmt::format("At the end of the data, its load was {}.", amount_words(own.load_now, "GPUs")));
  }
  facts.emplace_back("Trend", trend_words(own.trend, plan.options));
  return facts;
}

}  // namespace gpusol::planning
