#include "views/text/plan.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "base/utf8.hpp"
#include "views/text/notices.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

using namespace planning;

constexpr std::size_t max_lines = 40, max_in_full = 5;

std::string size_words(Reading size) {
  return size && *size == std::round(*size) ? fixed(size, 0) : rounded(size);
}

std::string hours_words(Reading gpu_hours, const Plan& plan) {
  const std::string hours = rounded(gpu_hours) + " GPU-hours";
  return plan.options.price ? fmt::format("{} (cost {})", hours, rounded(plan.cost_of(gpu_hours))) : hours;
}

std::string path_of(std::string_view title, const Resource& r) {
  std::string path = fmt::format("{}: {}", title, size_words(r.allocated));
  for (const auto [at, step] : std::views::enumerate(r.steps)) {
    const bool is_larger = std::ranges::contains(r.larger_steps, step);
    if (r.steps.size() <= 6 || at < 3 || step == r.steps.back() || is_larger) {
      path += fmt::format(" → {}{}", size_words(step), is_larger ? "*" : "");
    } else if (at == 3) {
      path += " → …";
    }
  }
  path += fmt::format(" {}.", r.unit);
  if (!r.larger_steps.empty()) path += " * is a larger step than 20%.";
  if (r.verdict != Verdict::Over || !r.backtest_size) return path;
  return path +
         fmt::format(" Backtest: the first two thirds give {}, which the last third exceeds {} of the time.",
                     size_words(r.backtest_size), percent(r.over_capacity_pct));
}

std::string trend_words(const Trend& trend, const TimeFormat& format) {
  const auto date = [&](std::optional<Time> time) {
    return time ? format(*time).substr(0, 10) : "in over 10 years";
  };
  std::string words = "None: it takes 5 whole days without a long gap.";
  if (trend.gpus_per_month)
    words = fmt::format("The daily peak moves by {:+.1f} ± {:.1f} GPUs a month.",
                        (std::round(*trend.gpus_per_month * 10) / 10) + 0.0, *trend.uncertainty);
  if (trend.runs_out)
    words += fmt::format(" At that rate, headroom runs out on {} (earliest {}, latest {}).",
                         date(trend.runs_out), date(trend.earliest), date(trend.latest));
  if (trend.uptime_pct)
    words += fmt::format(" Its GPUs were up {}% of the time that has data.", fixed(trend.uptime_pct, 2));
  for (const auto& [name, drift] : {std::pair{"Throughput", trend.throughput_drift_pct},
                                    {"The time to the first token", trend.first_token_drift_pct},
                                    {"The time per token", trend.per_token_drift_pct}}) {
    if (std::abs(drift.value_or(0)) >= 5) words += fmt::format(" {} has moved by {:+.0f}%.", name, *drift);
  }
  return words;
}

TextTable table_with(const auto& titles, std::size_t indent) {
  std::vector<TextTable::Heading> headings;
  headings.reserve(titles.size());
  for (const auto& title : titles)
    headings.emplace_back(std::string{title},
                          headings.empty() ? TextTable::Kind::Name : TextTable::Kind::Figure);
  return TextTable{std::move(headings), indent};
}

std::string indented(std::string_view settings) {
  std::string text;
  for (const auto line : lines_of(settings)) text += fmt::format("           {}\n", printable(line));
  return text;
}

std::string heat_map(const WorkloadPlan& own) {
  const Reading top = own.resources[GpuResource].allocated;
  if (!own.off_peak || !top) return {};
  constexpr std::array shades{"··", "░░", "▒▒", "▓▓", "██"};
  std::string text =
      fmt::format("Week     {:<12}{:<12}{:<12}{:<12} ██ is {} GPUs\n", "0", "6", "12", "18", size_words(top));
  for (const auto [name, day] : std::views::zip(day_names, own.week | std::views::chunk(24))) {
    text += fmt::format("    {}  ", name);
    for (const Reading load : day)
      text += load ? shades.at(std::clamp<long>(std::lround((*load / *top * 4) + 0.3), 0, 4)) : "  ";
    text += '\n';
  }
  return text;
}

std::string workload_text(const WorkloadPlan& own, const Plan& plan, const TimeFormat& format) {
  TextTable table = table_with(resource_headings, 2);
  for (std::set<std::string_view> said{""};
       const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.mean) continue;
    table.add_row(resource_cells(title, resource));
    if (said.insert(resource.note).second) table.add_note(resource.note + '.');
  }
  std::string text =
      '\n' + wrapped("", fmt::format("{}: {}", own.demand->name, kind_words(own))) + table.render();
  for (const Fact& fact : plan_facts(own, plan, format)) {
    text += facts_text({&fact, 1});
    if (fact.title == "First") text += indented(own.settings);
  }
  for (const Advice& advice : own.advice)
    text += wrapped("→ ", fmt::format("{}: {}", advice.id, advice_words(advice, plan))) +
            indented(advice.settings);
  return text + heat_map(own);
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  return text | std::views::split('\n') |
         std::views::transform([](auto line) { return std::string_view{line}; }) |
         std::ranges::to<std::vector>();
}

std::string plan_span(const Plan& plan, const TimeFormat& format) {
  const DemandTable& demands = *plan.demands;
  const std::string length = span_words(demands.end() - demands.first());
  return demands.is_dated() ? fmt::format("{}, up to {}", length, format(start_of(demands.end()))) : length;
}

std::string plan_headline(const Plan& plan) {
  double all = 0;
  double wasted = 0;
  std::array<int, verdict_names.size()> counts{};
  for (const WorkloadPlan& own : plan.workloads) {
    all += own.gpu_hours;
    wasted += own.wasted_gpu_hours;
    ++counts.at(std::to_underlying(own.resources[GpuResource].verdict));
  }
  std::vector<std::string> verdicts;
  for (const auto [count, words] :
       std::views::zip(counts, std::array{"with too many GPUs", "with the right number of GPUs",
                                          "with too few GPUs", "with too little data"})) {
    if (count > 0)
      verdicts.push_back(
          fmt::format("{} {}", verdicts.empty() ? counted(count, "workload") : std::to_string(count), words));
  }
  std::string words =
      fmt::format("{}{}.", plan.options.is_partial ? "PARTIAL. " : "", fmt::join(verdicts, ", "));
  if (wasted > 0)
    words += fmt::format(" About {} were wasted, {} of all.", hours_words(wasted, plan),
                         percent(100 * wasted / all));
  return words;
}

std::string kind_words(const WorkloadPlan& own) {
  constexpr std::array bases{"the server's tokens and cache", "SM activity", "busy time"};
  return fmt::format(
      "{}{}, since {}{}", own.has_finished ? "finished " : "", kind_names.at(std::to_underlying(own.kind)),
      own.kind_reason,
      own.basis ? fmt::format(". Its load is taken from {}", bases.at(std::to_underlying(*own.basis))) : "");
}

std::vector<std::string> overview_titles(const Plan& plan) {
  return {"Name", "Kind", "GPUs", "p95", "Verdict", "Target", plan.options.price ? "Wasted" : "Wasted h"};
}

std::vector<std::string> overview_cells(const WorkloadPlan& own, const Plan& plan) {
  const Resource& gpu = own.resources[GpuResource];
  return {own.demand->name,
          std::string{kind_names.at(std::to_underlying(own.kind))},
          size_words(gpu.allocated),
          fixed(gpu.p95, 1),
          std::string{verdict_names.at(std::to_underlying(gpu.verdict))},
          size_words(gpu.target),
          fixed(plan.cost_of(own.known_waste()).or_else(own.known_waste()), 0)};
}

std::vector<std::string> resource_cells(std::string_view title, const Resource& r) {
  std::string name = r.unit == "GPUs" ? "GPUs" : fmt::format("{}, {}", title, r.unit);
  if (r.unit.starts_with('%')) name = "KV cache, %";
  return {name,
          size_words(r.allocated),
          rounded(r.mean),
          rounded(r.p95),
          rounded(r.max),
          std::string{verdict_names.at(std::to_underlying(r.verdict))},
          size_words(r.target)};
}

std::vector<Fact> plan_facts(const WorkloadPlan& own, const Plan& plan, const TimeFormat& format) {
  std::vector<Fact> facts;
  for (const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.steps.empty()) facts.emplace_back(facts.empty() ? "Path" : "", path_of(title, resource));
  }
  if (!facts.empty()) {
    if (const auto& window = own.off_peak) {
      facts.emplace_back(
          "When",
          fmt::format("{}Off-peak is {:02}:00 to {:02}:00, {} {}.",
                      window->is_peak_now ? "Now is peak time: cut nothing now. " : "", window->start_hour,
                      window->end_hour, window->next <= plan.options.now ? "and has begun at" : "next at",
                      format(window->next)));
    } else {
      facts.emplace_back("When", own.has_finished ? "At its next run." : "Its load shows no off-peak hours.");
    }
    facts.emplace_back("Watch", fmt::format("{}. `gpusol plan --check` compares them after a day.",
                                            fmt::join(own.watch, "; ")));
    if (!own.settings.empty()) facts.emplace_back("First", "gpusol applies nothing. For the first step:");
  }
  if (own.has_finished || own.covered_hours < 24) return facts;
  if (own.load_now)
    facts.emplace_back("Now", fmt::format("{} GPUs of load at the end of the data.", rounded(own.load_now)));
  facts.emplace_back("Trend", trend_words(own.trend, format));
  if (own.spare_gpu_hours_per_month) {
    facts.emplace_back(
        "Month", fmt::format("At this rate {}, with {} wasted.", hours_words(own.gpu_hours_per_month, plan),
                             hours_words(own.spare_gpu_hours_per_month, plan)));
  }
  return facts;
}

std::string advice_words(const Advice& advice, const Plan& plan) {
  const Reading hours = advice.gpu_hours_per_month;
  return hours ? fmt::format("{} {} about {} a month.", advice.summary, *hours < 0 ? "Adds" : "Saves",
                             hours_words(std::abs(*hours), plan))
               : advice.summary;
}

std::string plan_text(const Plan& plan, const Notices& notices, const TimeFormat& format) {
  TextTable table = table_with(overview_titles(plan), 0);
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_lines))
    table.add_row(overview_cells(own, plan));
  std::string text = wrapped("", plan_span(plan, format)) + wrapped("", plan_headline(plan));
  if (const double hours = plan.demands->unallocated_gpu_hours(); hours >= 1)
    text += wrapped("", fmt::format("No workload held a further {}.", hours_words(hours, plan)));
  if (plan.workloads.size() > 1) text += '\n' + table.render();
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_in_full))
    text += workload_text(own, plan, format);
  if (plan.workloads.size() > max_in_full)
    text += fmt::format("\n--json and --csv have all {}.\n", plan.workloads.size());
  return text + notices_text(notices);
}

std::string step_check_text(std::span<const StepCheck> results, const Notices& notices) {
  std::string text = results.empty() ? "That plan has no step to check.\n" : "";
  for (const StepCheck& result : results) {
    text +=
        wrapped(fmt::format("{:<11}", decision_names.at(std::to_underlying(result.decision))), result.name);
    for (const std::string& reason : result.reasons) text += wrapped(std::string(11, ' '), reason + '.');
    for (const auto [title, size] : std::views::zip(resource_titles, result.next_sizes)) {
      if (size) text += fmt::format("           → {}: next, {}.\n", title, size_words(size));
    }
  }
  return text + notices_text(notices);
}

}  // namespace gpusol
