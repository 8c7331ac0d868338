#include "analysis/capture/activity_log.hpp"

#include <ranges>

#include "analysis/series/signals.hpp"
#include "base/number_format.hpp"
#include "model/profile/recorded_trace.hpp"

namespace gpusol {

Reading ActivityLog::Moment::idle_share(const std::string& gpu) const {
  if (const auto own = idle.find(gpu); own != idle.end()) return own->second;
  if (idle.empty()) return {};
  return std::ranges::fold_left(idle | std::views::values, 0.0, std::plus{}) /
         static_cast<double>(idle.size());
}

bool is_traced(const Frame& frame) {
  return std::ranges::contains(frame.events, profiling::profiling_mark, &Event::type);
}

void ActivityLog::add(const Frame& frame, std::span<const std::string> gpus) {
  constexpr std::size_t max_processes = 4096;
  Moment moment{.span = {frame.time - to_duration(frame.interval), frame.time},
                .is_traced = is_traced(frame)};
  double memory_bytes = 0;
  const auto add_device = [&](const Device& device) {
    if (!std::ranges::contains(gpus, device.id)) return;
    memory_bytes += device.readings.memory_used_bytes.value_or(0);
    if (const Reading busy = effective_busy(device.readings)) moment.idle[device.id] = 1 - (*busy / 100);
  };
  for (const Gpu& gpu : frame.gpus) {
    add_device(gpu);
    std::ranges::for_each(gpu.slices, add_device);
  }
  for (const Process& process : frame.processes) {
    for (const GpuUse& use : process.gpus) {
      const std::string id = use.instance_id ? slice_id(use.id, *use.instance_id) : use.id;
      if (std::ranges::contains(gpus, id) && gpus_by_pid_.size() < max_processes)
        gpus_by_pid_.try_emplace(process.pid, id);
    }
  }

  if (memory_bytes > (1.02 * most_memory_bytes_) + (64 * mebibyte)) {
    most_memory_bytes_ = memory_bytes;
    settled_work_ = {};
    settled_samples_ = 0;
  }
  if (std::ranges::any_of(moment.idle | std::views::values, [](double idle) { return idle <= 0.99; })) {
    settled_work_.add(moment.span);
    ++settled_samples_;
    all_work_ += frame.interval;
  }
  moments_.push_back(std::move(moment));
  while (frame.time - moments_.front().span.to > std::chrono::minutes{2}) moments_.pop_front();
}

bool ActivityLog::is_steady() const {
  // Memory that leaks never stops growing.
  return (settled_work_.length() >= Seconds{2} && settled_samples_ >= 3) || all_work_ >= Seconds{60};
}

bool ActivityLog::has_waits() const {
  Rollup idle;
  for (const Moment& moment : moments_ | std::views::reverse) {
    const Reading share = moment.idle_share("");
    if (moment.is_traced || !share) return false;
    idle.add(*share, moment.span.length());
    if (idle.covered() >= Seconds{3}) return *idle.mean() >= 0.15 && *idle.mean() < 0.99;
  }
  return false;
}

}  // namespace gpusol
