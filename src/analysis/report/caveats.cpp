#include "analysis/report/caveats.hpp"

#include <fmt/format.h>
#include "analysis/report/report.hpp"

#include "analysis/report/job_notes.hpp"
#include "model/figures.hpp"

namespace gpusol {

void add_caveats(const RunSummary& summary, Notices& notices) {
  if (summary.longest_period() > Seconds{5}) {
    notices.notes.emplace_back(
        "coarse-history",
        fmt::format("History gives some of this as means over up to {}. Means, minima and maxima are "
                    "those of every sample. Percentiles, the waterfall and findings are of those means, so "
                    "short gaps do not show.",
                    duration(summary.longest_period())));
  }
  std::size_t busy_only = 0;
  bool any_sol = false;
  bool lower_bound = false;
  const auto look_at = [&](const DeviceSummary& device) {
    const bool has_sol =
        device.has(&GpuReadings::compute_sol_pct) || device.has(&GpuReadings::memory_sol_pct);
    any_sol = any_sol || has_sol;
    lower_bound = lower_bound || device.compute_lower_bound;
    if (!has_sol && device.has(&GpuReadings::busy_pct)) ++busy_only;
  };
  const auto gpus = summary.gpus();
  for (const auto* gpu : gpus) {
    look_at(*gpu);
    for (const auto& slice : gpu->slices) look_at(slice.second);
  }

  if (busy_only > 0 || (!any_sol && !gpus.empty())) {
    notices.notes.insert(
        notices.notes.begin(),
        {.id = "no-counters",
         .message = fmt::format(
             "{} no counters of arithmetic or bandwidth, so this report cannot say how well the GPUs were "
             "used: busy time reads 100% whenever any kernel runs. To record SOL, run `gpusol stream "
             "--output run.jsonl.zst`; `gpusol doctor` says what that needs.",
             any_sol ? fmt::format("For {} of the GPUs there are", busy_only) : "The data holds")});
  }
  if (lower_bound) {
    notices.notes.push_back(
        {.id = "compute-lower-bound",
         .message = "Compute SOL is a lower bound (≥), since the activity of the tensor cores or of the FP32 "
                    "units was not recorded. Those are DCGM's fields 1004 and 1007."});
  }
  const RunSeries& series = summary.series();
  if (!series.jobs().empty()) add_notes_on_job_gpus(series, notices.notes);
  for (const auto& [name, detail] : summary.source_problems()) {
    const std::string own = series.jobs().empty() ? detail : about_job_gpus(name, detail, gpus);
    if (!own.empty())
      notices.notes.push_back({.id = "source-failed", .message = fmt::format("{}: {}", name, own)});
  }
  if (const auto count = summary.workload_samples_left_out(); count > 0) {
    notices.warnings.push_back(
        {.id = "too-many-workloads",
         .message = fmt::format("samples of workloads after the first {}; choose a shorter span",
                                RunSummary::max_workloads),
         .count = count});
  }
}

}  // namespace gpusol
