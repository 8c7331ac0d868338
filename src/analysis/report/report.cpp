#include "analysis/report/report.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "analysis/findings/diagnose.hpp"
#include "analysis/report/caveats.hpp"
#include "analysis/report/pace.hpp"
#include "base/utf8.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

// The energy counter where there is one, and else power over time, if that is known.
Reading energy_of(const RunSummary& summary, const std::set<std::string_view>& cards, bool lacks_times) {
  Reading total = cards.empty() ? Reading{} : 0.0;
  for (const GpuSummary* card : summary.gpus()) {
    if (!cards.contains(card->id)) continue;
    const Rollup& power = card->metric(&GpuReadings::power_w).rollup();
    // The counter's growth begins with the first frame's end, and so lacks that frame.
    const double first_frame_share = 1.0 / static_cast<double>(std::max<std::uint64_t>(card->samples, 2) - 1);
    const Reading counted =
        card->energy_j.value_or(0) > 0 ? card->energy_j.times(1 + first_frame_share) : Reading{};
    total = total + counted.or_else(lacks_times ? Reading{} : power.mean().times(power.covered().count()));
  }
  return total;
}

JobFigures job_figures(const RunSeries& series, std::span<const GpuSeries* const> gpus,
                       const StatedJobSize& size) {
  JobFigures job;
  for (const Job& part : series.jobs() | std::views::values) {
    if (job.command.empty()) job.command = part.command;
    if (job.exit_code.value_or(0) == 0 && part.exit_code)
      std::tie(job.exit_code, job.signal) = std::tie(part.exit_code, part.signal);
  }
  for (const GpuSeries* gpu : gpus) {
    job.gpus.push_back(gpu->id);
    if (gpu->with_others > Seconds::zero()) job.shared_gpus.push_back(gpu->id);
  }
  if (const auto uses = series.uses(); !series.jobs().empty() && !uses.empty()) {
    job.cpu_cores = job.cpu_limit_cores = job.peak_memory_bytes = 0.0;
    for (const HostUseSeries* use : uses) {
      job.cpu_cores = job.cpu_cores + use->stats.mean(signal::Cores);
      job.cpu_limit_cores = job.cpu_limit_cores + use->cores_limit;
      job.peak_memory_bytes = job.peak_memory_bytes + use->stats.signals[signal::HostMemory].max();
    }
  }
  add_pace(series, size, job);
  return job;
}

// Sets the MFU of a training job. Returns why it cannot, or nothing.
std::string add_mfu(Report& report, const ModelShape& shape, Reading sequence_length,
                    const StatedJobSize& size) {
  const RunSeries& series = report.summary.series();
  if (!report.job)
    return "the job's pace was not read. Use `gpusol run --progress` or `gpusol report --job-log`, or call "
           "gpusol.step()";
  JobFigures& job = *report.job;
  Reading tokens_per_s = job.throughput.unit == "tokens/s" ? job.throughput.mean : Reading{};
  if (job.throughput.unit == "samples/s") tokens_per_s = sequence_length.times(*job.throughput.mean);
  if (!tokens_per_s) return "the job gave no tokens a second, and no samples for `gpusol report --seq-len`";
  const auto gpus = series.subjects();
  if (gpus.empty()) return "no GPU was read";
  if (auto problem = why_work_is_of_other_gpus(series, size, false);
      job.scope == ProgressScope::Job && !problem.empty())
    return problem;
  double tflops = 0;
  for (const GpuSeries* gpu : gpus) {
    const Datasheet* sheet =
        gpu->id == gpu->card ? find_datasheet(gpu->name, series.limits().own_gpus) : nullptr;
    if (sheet == nullptr)
      return fmt::format("the peak of GPU {} is not known. --peaks gives that of a whole GPU", gpu->label);
    tflops += sheet->bf16_tflops / (job.throughput.per_gpu ? static_cast<double>(gpus.size()) : 1);
  }
  const double mfu_pct = training_cost(shape, sequence_length.value_or(0)).mfu_pct(*tokens_per_s, tflops);
  if (mfu_pct > 100) {
    return fmt::format(
        "it would be {} on the {} seen here. For a job on several nodes, report on the recordings of all",
        percent(mfu_pct), counted(gpus.size(), "GPU"));
  }
  job.mfu_pct = mfu_pct;
  job.mfu_lower_bound = !sequence_length;
  return {};
}

void doubt_if_rows_were_lost(Report& report) {
  const auto lost = std::ranges::find(report.notices.notes, rows_lost_note, &Note::id);
  if (lost == report.notices.notes.end()) return;
  report.headline.parts.emplace_back(Headline::Role::Words, " " + lost->message);
  for (Finding& finding : report.diagnosis.findings) finding.sure = false;
}

}  // namespace

double Report::lost_s() const {
  double sum = 0;
  for (const Finding& finding : diagnosis.findings) sum += finding.lost_s.value_or(0);
  return std::min(sum, gpu_s);
}

Report make_report(RunSummary summary, Notices notices, const ReportOptions& options) {
  Report result{.summary = std::move(summary), .notices = std::move(notices), .prices = options.price};
  const RunSeries& series = result.summary.series();
  const auto gpus = series.subjects();
  add_caveats(result.summary, result.notices);
  result.steady = steady_state(series);
  result.phases = phases_of(series);
  result.diagnosis = diagnose(series);
  result.faults = series.health().all();
  result.ceilings = ceilings_of(series, false);
  const std::set<std::string_view> cards{std::from_range, gpus | std::views::transform(&GpuSeries::card)};
  result.energy_j = energy_of(result.summary, cards, result.notices.lacks_times);
  if (result.notices.lacks_times) result.prices = {};
  result.summary.ledger().for_each_entry([&](const LedgerEntry& entry) {
    if (cards.contains(entry.holder.id)) result.usage.add(entry, result.prices);
  });
  for (const GpuSeries* gpu : gpus) {
    for (const auto& cell : gpu->downsampled.cells()) result.gpu_s += cell.covered.count();
    const Reading peak = gpu->downsampled.over(signal::MemoryUsed, series.span()).max();
    if (peak.value_or(-1) <= result.peak_memory_bytes.value_or(-1)) continue;
    result.peak_memory_bytes = peak;
    result.memory_left_bytes = gpu->least_free_bytes;
    result.memory_total_bytes = gpu->memory_total_bytes;
  }
  std::erase_if(result.faults, [&](const Fault& fault) {
    const bool was_over = fault.cleared.value_or(Time::max()) < series.span().from;
    return was_over || (!series.jobs().empty() && !fault.gpu.empty() &&
                        !std::ranges::contains(gpus, fault.gpu, &GpuSeries::card));
  });

  if (!series.jobs().empty() || !series.paces().empty()) result.job = job_figures(series, gpus, options.size);
  add_energy_of_work(options.size, result);
  result.headline = headline_of(series, result.phases, result.job && result.job->throughput.mean);
  doubt_if_rows_were_lost(result);
  if (options.model && (result.ceilings.empty() || options.sequence_length)) {
    if (const auto problem = add_mfu(result, *options.model, options.sequence_length, options.size);
        !problem.empty())
      result.notices.notes.emplace_back("no-mfu", fmt::format("There is no MFU, since {}.", problem));
  }
  return result;
}

std::string name_gpus(const RunSeries& series, std::span<const std::string> ids) {
  constexpr std::size_t max_named = 8;
  if (ids.empty()) return {};
  if (ids.size() > max_named) return counted(ids.size(), "GPU");
  std::vector<std::string> labels;
  for (const auto& id : ids) {
    const GpuSeries* gpu = series.find(id);
    if (gpu == nullptr) continue;
    labels.push_back(series.has_several_nodes() ? gpu_id(base_name(gpu->node), gpu->label) : gpu->label);
  }
  return fmt::format("GPU {}", fmt::join(labels, ", "));
}

}  // namespace gpusol
