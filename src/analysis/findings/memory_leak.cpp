#include "analysis/findings/rules.hpp"

#include <ranges>

#include "base/statistics.hpp"
#include "model/metric.hpp"

namespace gpusol::rules {
namespace {

constexpr std::size_t parts_per_third = 4;
constexpr std::size_t part_count = (3 * parts_per_third) + 1;

struct MemoryGrowth {
  Span span;
  double bytes_per_s;
  double last_bytes;
};

// Floors are compared, so that what each step takes and frees again does not count.
template <std::size_t Size>
std::optional<MemoryGrowth> growth_in(const DownsampledSeries<Size>& downsampled, std::size_t signal,
                                      const Span& span) {
  std::vector<double> floors;
  for (const Rollup& part : downsampled.parts(signal, span, part_count)) {
    if (part.empty()) return std::nullopt;
    floors.push_back(*part.min());
  }
  const double total = floors.back() - floors.front();
  if (total < std::max(32 * mebibyte, 0.01 * floors.back())) return std::nullopt;
  const auto steps =
      floors | std::views::pairwise_transform([](double before, double after) { return after - before; });
  // A few jumps are a program's phases.
  if (std::ranges::min(steps) < -0.1 * total ||
      std::ranges::count_if(steps, [&](double step) { return step > 0.02 * total; }) < 6)
    return std::nullopt;
  const auto third = [&](std::size_t number) {
    return floors[(number + 1) * parts_per_third] - floors[number * parts_per_third];
  };
  // A cache levels off.
  if (std::min(third(0), third(1)) < 0.1 * total || third(2) < 0.6 * std::max(third(0), third(1)))
    return std::nullopt;
  const Seconds part_length = span.length() / static_cast<double>(part_count);
  return MemoryGrowth{span, total / (part_length * (part_count - 1.0)).count(),
                      downsampled.parts(signal, span, part_count).back().max().value_or(0)};
}

// The median over the span's parts, which a jump at start-up does not move.
template <std::size_t Size>
double usual_rate(const DownsampledSeries<Size>& downsampled, std::size_t signal, const Span& span) {
  std::vector<double> steps;
  for (const auto& [before, after] : downsampled.parts(signal, span, part_count) | std::views::pairwise)
    steps.push_back((after.min() - before.min()).value_or(0));
  return median(std::move(steps)) * part_count / span.length().count();
}

// The stretches between the times when a job ended and freed its memory. Freeing takes a while, so a short
// fall at the end of a stretch is no part of it, unless the question is about the present.
template <std::size_t Size>
std::vector<Span> lifetimes(const DownsampledSeries<Size>& downsampled, std::size_t signal,
                            bool only_ongoing) {
  std::vector<Span> spans;
  Span whole;
  Span to_peak;
  double floor = 0;
  const auto end_lifetime = [&] {
    spans.push_back(!only_ongoing && to_peak.length() >= whole.length() * 0.95 ? to_peak : whole);
    whole = to_peak = {};
    floor = 0;
  };
  for (const auto& cell : downsampled.cells()) {
    const Reading min = cell.signals[signal].min();
    if (!min) continue;
    // Samples can overlap a little, and one of freed memory must not reach back into the growth.
    whole.to = std::min(whole.to, cell.span.from);
    to_peak.to = std::min(to_peak.to, cell.span.from);
    if (*min < floor / 4) end_lifetime();
    whole.add(cell.span);
    if (*min >= floor) to_peak = whole;
    floor = std::max(floor, *min);
  }
  end_lifetime();
  return spans;
}

// A leak can begin at any time, so the ever shorter ends of each lifetime are tried. That also gets past
// start-up.
template <std::size_t Size>
std::expected<std::optional<MemoryGrowth>, std::string> find_growth(
    const RunInput& run, const DownsampledSeries<Size>& downsampled, std::size_t signal) {
  const Seconds shortest{run.series.limits().leak_s};
  if (downsampled.over(signal, downsampled.span()).empty()) return cannot_tell("memory use was not read");
  if (downsampled.span().length() < shortest)
    return cannot_tell(fmt::format("it needs {} of data", duration(shortest)));
  for (const Span& whole : lifetimes(downsampled, signal, run.only_ongoing) | std::views::reverse) {
    for (Seconds length = whole.length(); length >= shortest;
         length = length > shortest ? std::max(shortest, length * 0.8) : Seconds{}) {
      const Span end{whole.to - to_duration(length), whole.to};
      // Growth over a sliver of a long, level life is a cache at work.
      if (length < whole.length() / 8) break;
      const auto growth = growth_in(downsampled, signal, end);
      // Any short piece of a curve that levels off looks straight, but it is slower than what came before.
      const Span before{whole.from, end.from};
      if (growth && (before.length() < length / 2 ||
                     growth->bytes_per_s >= 0.7 * usual_rate(downsampled, signal, before)))
        return growth;
    }
    if (run.only_ongoing) break;
  }
  return std::nullopt;
}

Finding leak_of(std::string_view what, std::string_view cause, const MemoryGrowth& growth,
                Reading room_bytes) {
  const Reading left_s = room_bytes ? Reading{std::max(0.0, *room_bytes) / growth.bytes_per_s} : Reading{};
  return {
      .severity = left_s.value_or(1e9) < 3600 ? Severity::Critical : Severity::Warning,
      .cause = cause,
      .summary = fmt::format(
          "{} grew by {} an hour for {}, to {}.{}", what, byte_size(growth.bytes_per_s * 3600),
          duration(growth.span.length()), byte_size(growth.last_bytes),
          left_s ? fmt::format(" At that rate it runs out in about {}.", duration(Seconds{*left_s})) : ""),
      .advice =
          "Look for what is kept from step to step, such as a list of losses or outputs that were not "
          "detached.",
      .evidence = {{"growth_bytes_per_s", growth.bytes_per_s},
                   {"used_bytes", growth.last_bytes},
                   {"time_to_exhaustion_s", left_s}},
      .span = growth.span};
}

Verdict verdict_on(const std::expected<std::optional<MemoryGrowth>, std::string>& found,
                   const auto& describe) {
  return found.transform(
      [&](const std::optional<MemoryGrowth>& growth) { return growth.transform(describe); });
}

Verdict host_memory_leak(const RunInput& run, const HostUseSeries& use) {
  return verdict_on(find_growth(run, use.downsampled, signal::HostMemory), [&](const MemoryGrowth& growth) {
    const std::string what = use.workload.empty() ? "The host's memory in use"
                                                  : fmt::format("The host memory of {}", use.workload);
    Finding finding = leak_of(what, "host", growth, use.memory_limit + -growth.last_bytes);
    finding.sure = !use.workload.empty();
    finding.advice = "Look for lists or caches that grow with each step, in the loader's workers too.";
    finding.gpus = use.gpus;
    return finding;
  });
}

// In PyTorch's own count, which leaves out the allocator's cache.
Verdict tensor_leak(const RunInput& run, const ProgressSeries& pace, std::span<const GpuSeries* const> gpus) {
  return verdict_on(
      find_growth(run, pace.downsampled, signal::TorchAllocated), [&](const MemoryGrowth& growth) {
        // Tensors can grow into the allocator's cache, and then into what is free.
        Reading room = gpus.empty() ? Reading{}
                                    : pace.downsampled.over(signal::TorchReserved, growth.span).max() +
                                          -growth.last_bytes;
        for (const GpuSeries* gpu : gpus)
          room =
              room + gpu->memory_total_bytes - gpu->downsampled.over(signal::MemoryUsed, growth.span).max();
        Finding finding = leak_of("The GPU memory in PyTorch's tensors", "gpu", growth, room);
        for (const GpuSeries* gpu : gpus) finding.gpus.push_back(gpu->id);
        return finding;
      });
}

bool counts_tensors(const ProgressSeries& pace) {
  return !pace.stats.signals[signal::TorchAllocated].empty();
}

}  // namespace

Verdict gpu_memory_leak(const RunInput& run, const GpuSeries& gpu) {
  // PyTorch's own count tells a leak from its allocator's cache, which the driver's cannot.
  for (const auto& [key, pace] : run.series.paces()) {
    if (counts_tensors(pace)) return clear;
  }
  return verdict_on(find_growth(run, gpu.downsampled, signal::MemoryUsed), [&](const MemoryGrowth& growth) {
    return leak_of("GPU memory", "gpu", growth, gpu.memory_total_bytes + -growth.last_bytes);
  });
}

std::vector<Verdict> workload_memory_leaks(const RunInput& run, std::span<const GpuSeries* const> gpus) {
  std::vector<Verdict> verdicts;
  for (const HostUseSeries* use : run.series.uses()) {
    if (!run.only_ongoing || run.series.span().to - use->stats.span.to < std::chrono::minutes{1})
      verdicts.push_back(host_memory_leak(run, *use));
  }
  for (const auto& [key, pace] : run.series.paces()) {
    if (!counts_tensors(pace)) continue;
    std::vector<const GpuSeries*> of_node;
    for (const GpuSeries* gpu : gpus) {
      if (gpu->node == key.first) of_node.push_back(gpu);
    }
    verdicts.push_back(tensor_leak(run, pace, of_node));
  }
  return verdicts;
}

}  // namespace gpusol::rules
