#include "analysis/report/coverage.hpp"

#include <fmt/format.h>

#include "model/figures.hpp"

namespace gpusol {
namespace {

// A slow answer from the driver, or a counter's warm-up, costs a few samples of any run.
constexpr double max_unseen_share = 0.2;

}  // namespace

std::string missing_gpu_time(const Report& report) {
  const RunSeries& series = report.summary.series();
  const Span run = series.span();
  for (const GpuSummary* gpu : report.summary.gpus()) {
    const std::string name = name_gpus(series, {&gpu->id, 1});
    if (gpu->lost > Seconds::zero()) return fmt::format("{} was lost for {}", name, duration(gpu->lost));
    // The parts of a job on several nodes may end at different times.
    const Seconds absent = series.has_several_nodes() ? Seconds{} : run.to - gpu->last_at;
    if (const Seconds unseen = gpu->stalled + absent; unseen > max_unseen_share * run.length())
      return fmt::format("{} could not be read for {} of {}", name, duration(unseen), duration(run.length()));
  }
  return {};
}

bool covers_steady_state(const Report& report, signal::Gpu signal) {
  return report.steady.signals.at(signal).covered() >= (1 - max_unseen_share) * report.steady.covered;
}

}  // namespace gpusol
