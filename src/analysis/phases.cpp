#include "analysis/phases.hpp"

#include <ranges>

namespace gpusol {
namespace {

std::vector<Phase> marked_phases(const Trace& trace, std::span<const GpuTrace* const> gpus) {
  const std::string main = work_phases(trace, gpus).main;
  std::vector<Phase> phases;
  for (auto& marked : trace.marks().phases()) {
    Phase& phase = phases.emplace_back(marked.name, !marked.name.empty(), marked.name == main, marked.length,
                                       0, marked.count, std::move(marked.spans));
    for (const GpuTrace* gpu : gpus) phase.tally.add(all_of(stages_of(*gpu, phase.name, trace.limits())));
    if (phase.name.empty())
      phase.name = phases.size() == 1 && phase.count == 1 && !phase.is_main ? "start-up" : "unmarked";
  }
  return phases;
}

// The times are those of the GPU that did the most.
std::vector<Phase> unmarked_phases(const Trace& trace, std::span<const GpuTrace* const> gpus) {
  std::vector<Phase> phases;
  phases.reserve(stage_names.size());
  for (const auto name : stage_names)
    phases.push_back({.name = std::string{name}, .is_main = name == "steady"});
  double workers = 0;
  double most_work = -1;
  for (const GpuTrace* gpu : gpus) {
    const Stages stages = stages_of(*gpu, "", trace.limits());
    const GpuTally& steady = stages[Stage::Steady].tally;
    if (steady.signals[signal::Busy].empty()) continue;
    ++workers;
    const bool leads = steady.total(signal::Busy) > most_work;
    most_work = std::max(most_work, steady.total(signal::Busy));
    for (auto [phase, stretches] : std::views::zip(phases, stages.parts)) {
      phase.tally.add(stretches.tally);
      if (leads || phase.count == 0)
        std::tie(phase.count, phase.spans) = std::tie(stretches.count, stretches.spans);
    }
  }
  std::erase_if(phases, [](const Phase& phase) { return phase.tally.empty(); });
  for (Phase& phase : phases) phase.length = phase.tally.covered / workers;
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

Stages stages_of(const GpuTrace& gpu, std::string_view mark, const Thresholds& limits) {
  const auto found = gpu.phases.find(mark);
  return found == gpu.phases.end() ? Stages{} : found->second.result(limits);
}

GpuTally all_of(const Stages& stages) {
  GpuTally all;
  for (const auto& stretches : stages.parts) all.add(stretches.tally);
  return all;
}

WorkPhases work_phases(const Trace& trace, std::span<const GpuTrace* const> gpus) {
  const auto marked = trace.marks().phases();
  WorkPhases result;
  std::tuple<bool, double, Seconds> best{false, -1, {}};
  for (const auto& phase : marked) {
    double work = 0;
    for (const GpuTrace* gpu : gpus)
      work += all_of(stages_of(*gpu, phase.name, trace.limits())).total(signal::Busy);
    // A job that does nothing but evaluate has that for its work.
    const bool is_long = phase.length * 5 >= trace.span().length();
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

std::vector<Phase> phases_of(const Trace& trace) {
  const auto gpus = trace.subjects();
  auto phases = trace.marks().phases().empty() ? unmarked_phases(trace, gpus) : marked_phases(trace, gpus);
  Seconds total{};
  for (const Phase& phase : phases) total += phase.length;
  for (Phase& phase : phases) phase.share_pct = total > Seconds::zero() ? 100 * phase.length / total : 0;
  return phases;
}

GpuTally steady_state(const Trace& trace) {
  const auto gpus = trace.subjects();
  const std::string main = work_phases(trace, gpus).main;
  GpuTally steady;
  GpuTally all;
  for (const GpuTrace* gpu : gpus) {
    const Stages stages = stages_of(*gpu, main, trace.limits());
    steady.add(stages[Stage::Steady].tally);
    all.add(all_of(stages));
  }
  return steady.empty() ? all : steady;
}

Reading steady_power_w(const Trace& trace) {
  const auto gpus = trace.subjects();
  const std::string main = work_phases(trace, gpus).main;
  Reading sum = gpus.empty() ? Reading{} : 0.0;
  for (const GpuTrace* gpu : gpus) {
    const Stages stages = stages_of(*gpu, main, trace.limits());
    sum = sum + stages[Stage::Steady].tally.mean(signal::Power).or_else(all_of(stages).mean(signal::Power));
  }
  return sum;
}

}  // namespace gpusol
