#include "analysis/report/comparison.hpp"

#include <ranges>

#include "analysis/report/winner.hpp"

namespace gpusol {
namespace {

// Neighbouring samples are alike, so noise is judged from the means of a few long blocks.
constexpr std::size_t max_blocks = 10;
constexpr std::size_t min_blocks = 4;
// Student's t for 95%, from one degree of freedom on. Beyond the table, its last value errs on the safe side.
constexpr auto t_values =
    std::to_array({12.7, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18, 2.16, 2.14});
// Two runs of one program differ by this much for reasons that neither shows.
constexpr double min_noise_share = 0.01;

struct Measurement {
  Reading value;
  Reading error;          ///< Its standard error.
  std::size_t parts = 0;  ///< The blocks of one run, or the runs, that it comes from.
};

Measurement mean_with_error(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::ranges::fold_left(values, 0.0, std::plus{}) / count;
  double squares = 0;
  for (const double each : values) squares += (each - mean) * (each - mean);
  return {mean, values.size() > 1 ? std::sqrt(squares / (count - 1) / count) : Reading{}, values.size()};
}

// For a figure that is in proportion to the other, or to its inverse.
Measurement as_unsteady_as(const Measurement& other, Reading value) {
  if (!value) return {value};
  return {value, other.value.value_or(0) > 0 ? other.error.times(*value / *other.value) : other.error,
          other.parts};
}

Measurement with_error(Reading value, const std::vector<Rollup>& blocks) {
  std::vector<double> means;
  for (const Rollup& block : blocks) {
    if (!block.empty()) means.push_back(*block.mean());
  }
  return means.size() < min_blocks ? Measurement{value} : as_unsteady_as(mean_with_error(means), value);
}

Measurement of_gpus(const Report& run, signal::Gpu signal, Reading value) {
  const GpuStats& steady = run.steady;
  const auto gpus = run.summary.series().subjects();
  std::vector<Rollup> blocks(
      std::min<std::size_t>(max_blocks, steady.samples / std::max<std::size_t>(gpus.size(), 1)));
  if (blocks.empty()) return {value};
  for (const GpuSeries* gpu : gpus) {
    for (auto [block, part] :
         std::views::zip(blocks, gpu->downsampled.parts(signal, steady.span, blocks.size())))
      block.add(part);
  }
  return with_error(value, blocks);
}

// Where the job gave no rate of its own, each step holds the same work, so the rate is as unsteady as the
// steps.
Measurement of_pace(const Report& run, signal::Pace signal, Reading value) {
  const ProgressSeries* lead = run.summary.series().lead_pace();
  if (lead == nullptr || lead->downsampled.cells().empty()) return {value};
  const auto& downsampled = lead->downsampled;
  return with_error(
      value, downsampled.parts(lead->stats.mean(signal) ? signal : signal::StepTime, downsampled.span(),
                               std::min(max_blocks, downsampled.cells().size())));
}

// For a quotient, relative errors add as squares.
Measurement quotient(Reading value, const Measurement& top, const Measurement& bottom) {
  if (!value || !top.error || !bottom.error || !top.value || !bottom.value) return {value};
  return {value, *value * std::hypot(*top.error / *top.value, *bottom.error / *bottom.value),
          std::min(top.parts, bottom.parts)};
}

struct Figure {
  std::string_view key, title;
  Unit unit;
  Measurement estimate;
};

// How work is counted in a comparison.
struct WorkRate {
  Reading JobFigures::* field = &JobFigures::tokens_per_s;
  bool per_gpu = false;

  [[nodiscard]] bool is_of_tokens() const { return field == &JobFigures::tokens_per_s; }

  // The work of some of a job's nodes says nothing about a job with another number of them.
  [[nodiscard]] Reading of(const Report& run) const {
    const bool counts = run.job && run.job->throughput.per_gpu == per_gpu && !run.job->counts_some_nodes;
    return counts ? *run.job.*field : Reading{};
  }
};

// The way that the most runs have, and of those the first.
WorkRate shared_work_rate(const ComparedRuns& runs) {
  constexpr auto ways = std::to_array<WorkRate>({{&JobFigures::tokens_per_s, false},
                                                 {&JobFigures::samples_per_s, false},
                                                 {&JobFigures::tokens_per_s, true},
                                                 {&JobFigures::samples_per_s, true}});
  return *std::ranges::max_element(ways, {}, [&](const WorkRate& way) {
    const auto has_it = [&](const Report& run) { return bool{way.of(run)}; };
    return std::ranges::count_if(runs.a, has_it) + std::ranges::count_if(runs.b, has_it);
  });
}

std::vector<Figure> figures_of(const Report& run, const WorkRate& work) {
  const JobFigures job = run.job.value_or(JobFigures{});
  const auto steady = [&](signal::Gpu signal) { return of_gpus(run, signal, run.steady.mean(signal)); };
  const Measurement rate =
      of_pace(run, work.is_of_tokens() ? signal::TokenRate : signal::SampleRate, work.of(run));
  const Measurement step = of_pace(run, signal::StepTime, job.step_time_s);
  const Measurement power = steady(signal::Power);
  return {
      {"throughput", "Throughput", Unit::PerSecond, rate},
      {"steps_per_s", "Pace, steps/s", Unit::PerSecond, as_unsteady_as(step, 1 / step.value.value_or(0))},
      {"step_time_s", "Step time", Unit::Duration, step},
      {"busy_pct", "Busy", Unit::Percent, steady(signal::Busy)},
      {"sol.compute_pct", "Compute SOL", Unit::Percent, steady(signal::Compute)},
      {"sol.memory_pct", "Memory SOL", Unit::Percent, steady(signal::Memory)},
      {"memory.peak_bytes", "Peak GPU memory", Unit::Bytes,
       of_gpus(run, signal::MemoryUsed, run.peak_memory_bytes)},
      {"host.memory.peak_bytes", "Peak host memory", Unit::Bytes, {job.peak_memory_bytes}},
      {"cpu.used_cores", "CPU cores", Unit::Cores, {job.cpu_cores}},
      {"power_w", "Power, each GPU", Unit::Watts, power},
      {"joules_per_token", "Energy a token", Unit::Joules, quotient(job.joules_per_token, power, rate)},
      {"joules_per_sample", "Energy a sample", Unit::Joules, quotient(job.joules_per_sample, power, rate)},
      {"energy_j", "Energy in all", Unit::Joules, {run.energy_j}},
      {"duration_s", "Length", Unit::Duration, {run.summary.series().span().length().count()}}};
}

// A figure of each run becomes one of the side, which lacks it if any run does. With repeats, only the
// differences between runs count as noise.
std::vector<Figure> figures_of_side(std::span<const Report> side, const WorkRate& work, bool has_repeats) {
  std::vector<std::vector<Figure>> runs;
  for (const Report& run : side) runs.push_back(figures_of(run, work));
  std::vector<Figure> figures = runs.front();
  for (std::size_t row = 0; has_repeats && row < figures.size(); ++row) {
    std::vector<double> values;
    for (const auto& run : runs) {
      if (const Reading value = run[row].estimate.value) values.push_back(*value);
    }
    figures[row].estimate = values.size() == runs.size() ? mean_with_error(values) : Measurement{};
  }
  return figures;
}

// By Welch's t-test. A side with one run is taken to vary as the other side's runs do.
Reading noise_between(const Measurement& a, const Measurement& b) {
  if (!a.value || !b.value || (!a.error && a.parts != 1) || (!b.error && b.parts != 1)) return {};
  double error = 0;
  double freedom = 0;
  if (a.error && b.error) {
    const auto share = [](const Measurement& side) {
      return std::pow(*side.error, 4) / static_cast<double>(side.parts - 1);
    };
    error = std::hypot(*a.error, *b.error);
    freedom = error > 0 ? std::pow(error, 4) / (share(a) + share(b)) : 1;
  } else {
    const Measurement& repeated = a.error ? a : b;
    error = repeated.error.value_or(0) * std::sqrt(static_cast<double>(repeated.parts + 1));
    freedom = static_cast<double>(repeated.parts - 1);
  }
  const auto row = static_cast<std::size_t>(std::clamp(freedom, 1.0, static_cast<double>(t_values.size())));
  return std::max(t_values.at(row - 1) * error, min_noise_share * *a.value);
}

std::size_t runs_with_finding(std::span<const Report> side, std::string_view id) {
  return std::ranges::count_if(side, [&](const Report& run) {
    return std::ranges::contains(run.diagnosis.findings, id, &Finding::id);
  });
}

// A side has the findings of most of its runs. Those that no run of `other` has go to `only`, unless it could
// not be checked for them.
void sort_findings(std::span<const Report> own, std::span<const Report> other, std::vector<Finding>& only,
                   Comparison& result) {
  for (const Report& run : own) {
    for (const Finding& finding : run.diagnosis.findings) {
      const auto is_listed = [&](const auto& list) {
        return std::ranges::contains(list, finding.id, &Finding::id);
      };
      if (2 * runs_with_finding(own, finding.id) <= own.size() || is_listed(only) || is_listed(result.stayed))
        continue;
      const auto was_not_checked = [&](const Report& each) {
        return std::ranges::contains(each.diagnosis.not_checked, finding.id, &NotChecked::id);
      };
      if (runs_with_finding(other, finding.id) > 0) {
        result.stayed.push_back(finding);
      } else if (!std::ranges::all_of(other, was_not_checked)) {
        only.push_back(finding);
      } else if (!std::ranges::contains(result.undecided, finding.id)) {
        result.undecided.push_back(finding.id);
      }
    }
  }
}

}  // namespace

std::optional<bool> Change::is_significant() const {
  if (!noise || !difference()) return std::nullopt;
  return std::abs(*difference()) > *noise;
}

const Change* Comparison::find(std::string_view key) const {
  const auto found = std::ranges::find(changes, key, &Change::key);
  return found != changes.end() && found->difference() ? &*found : nullptr;
}

Comparison compare(const ComparedRuns& runs) {
  Comparison result;
  const WorkRate work = shared_work_rate(runs);
  const auto a = figures_of_side(runs.a, work, runs.has_repeats());
  const auto b = figures_of_side(runs.b, work, runs.has_repeats());
  for (std::size_t row = 0; row < a.size(); ++row) {
    const Measurement& before = a[row].estimate;
    const Measurement& after = b[row].estimate;
    if (!before.value && !after.value) continue;
    Change& change = result.changes.emplace_back(a[row].key, a[row].title, a[row].unit, before.value,
                                                 after.value, noise_between(before, after));
    if (change.key == "throughput") change.rate_unit = work.is_of_tokens() ? "tokens/s" : "samples/s";
    if (change.key == "throughput" && work.per_gpu) change.title = "Throughput, each GPU";
  }
  // What stayed is told in the words of B's runs.
  sort_findings(runs.b, runs.a, result.came, result);
  sort_findings(runs.a, runs.b, result.went, result);
  name_winner(runs, result);
  return result;
}

}  // namespace gpusol
