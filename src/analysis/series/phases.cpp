#include "analysis/series/phases.hpp"

#include <ranges>

#include "model/profile/recorded_trace.hpp"

namespace gpusol {
namespace {

std::vector<Phase> marked_phases(const RunSeries& series, std::span<const GpuSeries* const> gpus) {
  const std::string main = work_phases(series, gpus).main;
  std::vector<Phase> phases;
  for (auto& marked : series.marks().phases()) {
    Phase& phase = phases.emplace_back(marked.name, !marked.name.empty(), marked.name == main, marked.length,
                                       0, marked.count, std::move(marked.spans));
    for (const GpuSeries* gpu : gpus) phase.stats.add(all_of(stages_of(*gpu, phase.name, series.limits())));
    if (phase.name.empty())
      phase.name = phases.size() == 1 && phase.count == 1 && !phase.is_main ? "start-up" : "unmarked";
  }
  return phases;
}

// The times are those of the GPU that did the most.
std::vector<Phase> unmarked_phases(const RunSeries& series, std::span<const GpuSeries* const> gpus) {
  std::vector<Phase> phases;
  phases.reserve(stage_names.size() + 1);
  for (const auto name : stage_names)
    phases.push_back({.name = std::string{name}, .is_main = name == "steady"});
  phases.push_back({.name = std::string{profiling::profiling_mark}, .count = 1});
  double workers = 0;
  double max_work = -1;
  for (const GpuSeries* gpu : gpus) {
    const Stages stages = stages_of(*gpu, "", series.limits());
    const GpuStats& steady = stages[Stage::Steady].stats;
    const signal::Gpu activity = activity_signal(steady);
    if (steady.signals.at(activity).empty()) continue;
    ++workers;
    phases.back().stats.add(all_of(stages_of(*gpu, profiling::profiling_mark, series.limits())));
    const bool leads = steady.total(activity) > max_work;
    max_work = std::max(max_work, steady.total(activity));
    for (auto [phase, totals] : std::views::zip(phases, stages.parts)) {
      phase.stats.add(totals.stats);
      if (leads || phase.count == 0)
        std::tie(phase.count, phase.spans) = std::tie(totals.count, totals.spans);
    }
  }
  std::erase_if(phases, [](const Phase& phase) { return phase.stats.empty(); });
  for (Phase& phase : phases) phase.length = phase.stats.covered / workers;
  return phases;
}

}  // namespace

bool is_side_phase(std::string_view name) {
  constexpr auto signs =
      std::to_array<std::string_view>({"start", "init", "setup", "load", "warm", "compil", "checkpoint",
                                       "ckpt", "sav", "eval", "val", "test", "teardown", "shutdown"});
  std::string lower{name};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  // A sign counts at the start of a word: "workload" and "interval" are no side phases.
  return std::ranges::any_of(signs, [&](std::string_view sign) {
    const auto at = lower.find(sign);
    return at == 0 || (at != std::string::npos && (lower[at - 1] < 'a' || lower[at - 1] > 'z'));
  });
}

Stages recent_stages_of(const GpuSeries& gpu, const Thresholds& limits) {
  StageSplitter splitter{StageSplitter::Keeps::LastJob};
  for (const auto& [sample, signs] : gpu.recent) splitter.add(sample, signs, limits);
  return splitter.result(limits);
}

Stages stages_of(const GpuSeries& gpu, std::string_view mark, const Thresholds& limits) {
  const auto found = gpu.phases.find(mark);
  return found == gpu.phases.end() ? Stages{} : found->second.result(limits);
}

GpuStats all_of(const Stages& stages) {
  GpuStats all;
  for (const auto& totals : stages.parts) all.add(totals.stats);
  return all;
}

WorkPhases work_phases(const RunSeries& series, std::span<const GpuSeries* const> gpus) {
  const auto marked = series.marks().phases();
  WorkPhases result;
  std::tuple<bool, double, Seconds> best{false, -1, {}};
  for (const auto& phase : marked) {
    double work = 0;
    for (const GpuSeries* gpu : gpus) {
      const GpuStats all = all_of(stages_of(*gpu, phase.name, series.limits()));
      work += all.total(activity_signal(all));
    }
    // A job that does nothing but evaluate has that for its work.
    const bool is_long = phase.length * 5 >= series.span().length();
    const bool is_work =
        !is_side_phase(phase.name) && (is_long || !phase.name.empty()) && (work > 0 || gpus.empty());
    if (const std::tuple score{is_work, work, phase.length}; score > best) {
      best = score;
      result.main = phase.name;
    }
    if (is_work && is_long && !phase.name.empty()) result.others.push_back(phase.name);
  }
  std::erase(result.others, result.main);
  return result;
}

std::vector<Phase> phases_of(const RunSeries& series) {
  const auto gpus = series.subjects();
  auto phases = series.marks().phases().empty() ? unmarked_phases(series, gpus) : marked_phases(series, gpus);
  Seconds total{};
  for (const Phase& phase : phases) total += phase.length;
  for (Phase& phase : phases) phase.share_pct = total > Seconds::zero() ? 100 * phase.length / total : 0;
  return phases;
}

GpuStats steady_state(const RunSeries& series) {
  const auto gpus = series.subjects();
  const std::string main = work_phases(series, gpus).main;
  GpuStats steady;
  GpuStats all;
  for (const GpuSeries* gpu : gpus) {
    const Stages stages = stages_of(*gpu, main, series.limits());
    steady.add(stages[Stage::Steady].stats);
    all.add(all_of(stages));
  }
  return steady.empty() ? all : steady;
}

Reading steady_power_w(const RunSeries& series) {
  const auto gpus = series.subjects();
  const std::string main = work_phases(series, gpus).main;
  Reading sum = gpus.empty() ? Reading{} : 0.0;
  for (const GpuSeries* gpu : gpus) {
    const Stages stages = stages_of(*gpu, main, series.limits());
    sum = sum + stages[Stage::Steady].stats.mean(signal::Power).or_else(all_of(stages).mean(signal::Power));
  }
  return sum;
}

}  // namespace gpusol
