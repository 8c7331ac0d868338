#include "analysis/report/comparison.hpp"

#include <ranges>

namespace gpusol {
namespace {

// Neighbouring samples are alike, so noise is judged from the means of a few long blocks.
constexpr std::size_t max_blocks = 10;
constexpr std::size_t min_blocks = 4;
// Student's t for 95%, by the smaller run's blocks less one.
constexpr std::array<double, max_blocks> t_values{0, 12.7, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26};
// Two runs of one program differ by this much for reasons that neither shows.
constexpr double min_noise_share = 0.01;

struct Measurement {
  Reading value;
  Reading error;  ///< Its standard error.
  std::size_t blocks = 0;
};

Measurement with_error(Reading value, const std::vector<Rollup>& blocks) {
  std::vector<double> means;
  for (const Rollup& block : blocks) {
    if (!block.empty()) means.push_back(*block.mean());
  }
  if (means.size() < min_blocks) return {value};
  const auto count = static_cast<double>(means.size());
  const double mean = std::ranges::fold_left(means, 0.0, std::plus{}) / count;
  double squares = 0;
  for (const double each : means) squares += (each - mean) * (each - mean);
  // A rate that was summed over nodes has the relative error of one.
  const double scale = mean > 0 ? value.value_or(mean) / mean : 1;
  return {value, scale * std::sqrt(squares / (count - 1) / count), means.size()};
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

Measurement of_pace(const Report& run, Reading value) {
  const ProgressSeries* lead = run.summary.series().lead_pace();
  if (lead == nullptr || lead->downsampled.cells().empty()) return {value};
  const auto& downsampled = lead->downsampled;
  const std::string_view unit =
      run.job.transform([](const JobFigures& job) { return job.throughput.unit; }).value_or("");
  signal::Pace signal = signal::StepTime;
  if (unit != "steps/s") signal = unit == "tokens/s" ? signal::TokenRate : signal::SampleRate;
  return with_error(
      value, downsampled.parts(signal, downsampled.span(), std::min(max_blocks, downsampled.cells().size())));
}

// For a quotient, relative errors add as squares.
Measurement quotient(Reading value, const Measurement& top, const Measurement& bottom) {
  if (!value || !top.error || !bottom.error || !top.value || !bottom.value) return {value};
  return {value, *value * std::hypot(*top.error / *top.value, *bottom.error / *bottom.value),
          std::min(top.blocks, bottom.blocks)};
}

struct Figure {
  std::string_view key, title;
  Unit unit;
  Measurement estimate;
};

std::vector<Figure> figures_of(const Report& run) {
  const JobFigures job = run.job.value_or(JobFigures{});
  const auto steady = [&](signal::Gpu signal) { return of_gpus(run, signal, run.steady.mean(signal)); };
  const Measurement rate = of_pace(run, job.throughput.mean);
  const Measurement power = steady(signal::Power);
  return {
      {"throughput", "Throughput", Unit::PerSecond, rate},
      {"step_time_s", "Step time", Unit::Duration, of_pace(run, job.step_time_s)},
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

Reading noise_between(const Measurement& a, const Measurement& b) {
  if (!a.error || !b.error || !a.value) return {};
  return std::max(t_values.at(std::min(a.blocks, b.blocks) - 1) * std::hypot(*a.error, *b.error),
                  min_noise_share * *a.value);
}

// Those of `own` that `other` lacks go to `only`, unless it could not be checked for them.
void sort_findings(const Diagnosis& own, const Diagnosis& other, std::vector<Finding>& only,
                   Comparison& result) {
  for (const Finding& finding : own.findings) {
    if (std::ranges::contains(other.findings, finding.id, &Finding::id) ||
        std::ranges::contains(only, finding.id, &Finding::id))
      continue;
    if (!std::ranges::contains(other.not_checked, finding.id, &NotChecked::id)) {
      only.push_back(finding);
    } else if (!std::ranges::contains(result.undecided, finding.id)) {
      result.undecided.push_back(finding.id);
    }
  }
}

}  // namespace

std::optional<bool> Change::is_significant() const {
  if (!noise || !difference()) return std::nullopt;
  return std::abs(*difference()) > *noise;
}

Comparison compare(const Report& a, const Report& b) {
  Comparison result;
  const auto rate_of = [](const Report& run) { return run.job.value_or(JobFigures{}).throughput; };
  const Throughput rate_a = rate_of(a);
  const Throughput rate_b = rate_of(b);
  const bool rates_compare =
      !rate_a.mean || !rate_b.mean || (rate_a.unit == rate_b.unit && rate_a.per_gpu == rate_b.per_gpu);
  for (const auto& [before, after] : std::views::zip(figures_of(a), figures_of(b))) {
    const bool is_rate = before.unit == Unit::PerSecond;
    if ((!before.estimate.value && !after.estimate.value) || (is_rate && !rates_compare)) continue;
    result.changes.emplace_back(before.key, before.title, before.unit, before.estimate.value,
                                after.estimate.value, noise_between(before.estimate, after.estimate));
    if (is_rate) result.changes.back().rate_unit = rate_a.mean ? rate_a.unit : rate_b.unit;
  }
  const Diagnosis& before = a.diagnosis;
  const Diagnosis& after = b.diagnosis;
  sort_findings(before, after, result.went, result);
  sort_findings(after, before, result.came, result);
  for (const Finding& finding : after.findings) {
    if (std::ranges::contains(before.findings, finding.id, &Finding::id) &&
        !std::ranges::contains(result.stayed, finding.id, &Finding::id))
      result.stayed.push_back(finding);
  }
  return result;
}

}  // namespace gpusol
