#include "analysis/fleet/recent_means.hpp"

#include <ranges>

#include "analysis/report/owners.hpp"
#include "analysis/series/signals.hpp"

namespace gpusol {

void RecentMeans::add(const Frame& frame, const Device& device, Seconds weight) {
  constexpr std::size_t max_samples = 300;
  std::string holders;
  for (const Workload& workload : frame.workloads) {
    if (holds_device(workload, device.id)) holders.append(workload.id).push_back('\n');
  }
  Loads& loads = devices_[device.id];
  if (loads.holders != holders || frame.time < loads.seen_at) loads = {.holders = holders};
  // A node that is asked more often than it samples gives one frame again.
  if (std::exchange(loads.seen_at, frame.time) == frame.time) return;
  Load& load = loads.samples.emplace_back(frame.time, weight);
  for (auto [field, value] : std::views::zip(fields, load.values))
    value = field == &GpuReadings::busy_pct ? effective_busy(device.readings) : device.readings.*field;
  while (loads.samples.size() > max_samples || frame.time - loads.samples.front().time >= window)
    loads.samples.pop_front();
}

void RecentMeans::add(const Frame& frame) {
  for (const Gpu& gpu : frame.gpus) {
    add(frame, gpu, gpu.interval);
    for (const Slice& slice : gpu.slices) add(frame, slice, gpu.interval);
  }
  std::erase_if(devices_, [&](const auto& entry) { return entry.second.seen_at != frame.time; });
}

void RecentMeans::take_means(Device& device) const {
  const GpuReadings latest = std::exchange(device.readings, {});
  device.readings.memory_used_bytes = latest.memory_used_bytes;
  const auto loads = devices_.find(device.id);
  for (std::size_t at = 0; loads != devices_.end() && at < fields.size(); ++at) {
    Rollup rollup;
    for (const Load& load : loads->second.samples) {
      if (const Reading value = load.values.at(at)) rollup.add(*value, load.weight);
    }
    const Reading own = latest.*fields.at(at);
    device.readings.*fields.at(at) = own ? rollup.mean().or_else(own) : own;
  }
}

std::vector<Gpu> RecentMeans::gpus_of(const Frame& frame) const {
  std::vector<Gpu> gpus = frame.gpus;
  for (Gpu& gpu : gpus) {
    take_means(gpu);
    for (Slice& slice : gpu.slices) take_means(slice);
  }
  return gpus;
}

}  // namespace gpusol
