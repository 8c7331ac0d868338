#include "sources/live/job/recent_figures.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <ranges>

namespace gpusol {
namespace {

constexpr Seconds longest_figure_window{60};

enum class OverGpus : std::uint8_t { Mean, Sum, Max };

struct GpuFigure {
  std::string_view key;
  Reading GpuReadings::* field;
  OverGpus over_gpus;
};

constexpr auto recent_gpu_figures = std::to_array<GpuFigure>({
    {"busy_pct", &GpuReadings::busy_pct, OverGpus::Mean},
    {"compute_sol_pct", &GpuReadings::compute_sol_pct, OverGpus::Mean},
    {"memory_sol_pct", &GpuReadings::memory_sol_pct, OverGpus::Mean},
    {"memory_used_bytes", &GpuReadings::memory_used_bytes, OverGpus::Max},
    {"power_w", &GpuReadings::power_w, OverGpus::Sum},
    {"temperature_c", &GpuReadings::temperature_c, OverGpus::Max},
});

// A figure of only some GPUs would pass for one of all, so it is missing if any lacks it.
Reading figure_over(std::span<const Device* const> devices, const GpuFigure& figure) {
  Reading sum = devices.empty() ? Reading{} : 0.0;
  double max = 0;
  for (const Device* device : devices) {
    sum = sum + device->readings.*figure.field;
    max = std::max(max, (device->readings.*figure.field).value_or(0));
  }
  if (!sum || figure.over_gpus == OverGpus::Sum) return sum;
  return figure.over_gpus == OverGpus::Max ? max : *sum / static_cast<double>(devices.size());
}

}  // namespace

void RecentFigures::add(const Frame& frame, std::span<const std::string> gpus) {
  std::vector<const Device*> devices;
  for (const Gpu& gpu : frame.gpus) {
    if (std::ranges::contains(gpus, gpu.id)) devices.push_back(&gpu);
    for (const Slice& slice : gpu.slices) {
      if (std::ranges::contains(gpus, slice.id)) devices.push_back(&slice);
    }
  }
  Moment& moment = moments_.emplace_back(frame.interval, frame.gpus.size());
  const auto add_figure = [&](std::string_view key, Reading value, Seconds weight) {
    if (value) moment.figures.emplace_back(key, *value, weight);
  };
  for (const GpuFigure& figure : recent_gpu_figures)
    add_figure(figure.key, figure_over(devices, figure), frame.interval);
  // Which of a job's bars counts its steps is known only at the end.
  if (frame.progress && frame.progress->bar.empty()) {
    const ProgressReadings& r = frame.progress->readings;
    const Seconds of_steps{r.steps.value_or(0) * r.step_time_s.value_or(0)};
    const bool per_gpu = frame.progress->scope == ProgressScope::Gpu;
    add_figure("step_time_s", r.step_time_s, Seconds{r.steps.value_or(0)});
    add_figure(per_gpu ? "gpu_tokens_per_s" : "tokens_per_s", r.tokens_per_s, of_steps);
    add_figure(per_gpu ? "gpu_samples_per_s" : "samples_per_s", r.samples_per_s, of_steps);
  }
  length_ += frame.interval;
  for (; length_ - moments_.front().length >= longest_figure_window; moments_.pop_front())
    length_ -= moments_.front().length;
}

std::string RecentFigures::text(Seconds window) const {
  if (moments_.empty()) return {};
  std::map<std::string_view, Rollup> means;
  for (const Moment& moment : moments_ | std::views::reverse) {
    for (const auto& [key, value, weight] : moment.figures) means[key].add(value, weight);
    window -= moment.length;
    if (window <= Seconds::zero()) break;
  }
  std::string text = fmt::format("gpus={}", moments_.back().gpus);
  for (const auto& [key, rollup] : means) {
    if (!rollup.empty()) text += fmt::format(" {}={:.12g}", key, *rollup.mean());
  }
  return text;
}

}  // namespace gpusol
