#include "analysis/findings/rules.hpp"

namespace gpusol::rules {
namespace {

bool made_progress_in(const RunSeries& series, const Span& span) {
  return std::ranges::any_of(series.paces(), [&](const auto& entry) {
    return std::ranges::any_of(entry.second.downsampled.cells(), [&](const auto& cell) {
      // The last step before a hang can be reported a little into it.
      const bool inside = cell.span.to > span.from + to_duration(span.length() / 4) &&
                          cell.span.to < span.to - to_duration(span.length() / 10);
      return inside && !(cell.signals[signal::StepTime].empty() && cell.signals[signal::TokenRate].empty() &&
                         cell.signals[signal::SampleRate].empty());
    });
  });
}

}  // namespace

Verdict hung(const RunInput& run, const GpuSeries& gpu) {
  const Span whole = gpu.downsampled.span();
  if (gpu.downsampled.over(signal::Compute, whole).empty() ||
      gpu.downsampled.over(signal::Memory, whole).empty())
    return cannot_tell("it needs the counters of arithmetic and of memory bandwidth");
  auto spans = run.of(gpu.hung);
  std::erase_if(spans, [&](const Span& span) { return made_progress_in(run.series, span); });
  if (spans.empty()) {
    const bool too_short = whole.length().count() < run.series.limits().hung_s;
    return too_short ? cannot_tell(
                           fmt::format("it needs {} of data", duration(Seconds{run.series.limits().hung_s})))
                     : Verdict{clear};
  }
  Seconds total{};
  for (const Span& span : spans) total += span.length();
  const bool lasts = spans.back().to == whole.to;
  return Finding{
      .severity = lasts ? Severity::Critical : Severity::Warning,
      .sure = gpu.read_every_pipe,
      .summary = fmt::format("For {}{} the GPU was busy with no arithmetic, memory traffic or progress: a "
                             "kernel spins, as in a collective that waits for a missing rank.{}",
                             duration(total), lasts ? ", up to the end," : "",
                             gpu.read_every_pipe ? "" : " Not every kind of arithmetic was measured."),
      .advice =
          "Look at the stack of each rank to see where it is stuck, and set NCCL_DEBUG=INFO and a timeout "
          "for collectives.",
      .evidence = {{"hung_s", total.count()}, {"episodes", static_cast<double>(spans.size())}},
      .lost_s = total.count(),
      .span = {spans.front().from, spans.back().to}};
}

}  // namespace gpusol::rules
