#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict idle_allocated(const RunInput& run, const GpuSeries& gpu) {
  const Span whole = gpu.downsampled.span();
  const auto spans = run.of(gpu.idle_held);
  if (spans.empty()) {
    const Seconds needed{run.series.limits().idle_s};
    if (gpu.downsampled.over(signal::Busy, whole).empty()) return cannot_tell("busy time was not read");
    if (gpu.downsampled.over(signal::MemoryUsed, whole).empty() && gpu.workloads.empty())
      return cannot_tell("neither memory nor an allocation was read");
    return whole.length() < needed ? cannot_tell(fmt::format("it needs {} of data", duration(needed)))
                                   : Verdict{clear};
  }
  Seconds total{};
  for (const Span& span : spans) total += span.length();
  const Span longest = std::ranges::max(spans, {}, &Span::length);
  const Reading held = gpu.downsampled.over(signal::MemoryUsed, longest).mean();
  return Finding{
      .summary = fmt::format(
          "The GPU was held with nothing running for {}{}{}.", duration(total),
          spans.size() > 1 ? fmt::format(", up to {} on end", duration(longest.length())) : "",
          held.value_or(0) > 1e9 ? fmt::format(", with {} of memory taken", byte_size(held)) : ""),
      .advice = gpu.runs_server
                    ? "Scale the server down while it has no traffic."
                    : "End the notebook or job that holds it, or have the scheduler reclaim idle GPUs.",
      .evidence = {{"idle_s", total.count()},
                   {"longest_s", longest.length().count()},
                   {"episodes", static_cast<double>(spans.size())},
                   {"memory_used_bytes", held}},
      .lost_s = total.count(),
      .span = {spans.front().from, spans.back().to}};
}

}  // namespace gpusol::rules
