#include "sources/selector.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "sources/device_name.hpp"

namespace gpusol {

bool Selector::is_in_range(const Frame& frame) const {
  const auto time_of = [this](const TimeBound& bound) {
    const auto* span = std::get_if<Seconds>(&bound);
    return span != nullptr ? first_time_.value_or(Time{}) + to_duration(*span) : std::get<Time>(bound);
  };
  return !(selection_.from && frame.time < time_of(*selection_.from)) &&
         !(selection_.to && frame.time > time_of(*selection_.to));
}

void Selector::keep_devices(Frame& frame) {
  std::erase_if(frame.gpus, [&](const Gpu& gpu) {
    if (seen_.size() < 16) seen_.insert(gpu.index ? std::to_string(*gpu.index) : gpu.id);
    bool wanted = false;
    for (const auto& name : selection_.devices) {
      if (!names_gpu(name, gpu, frame)) continue;
      matched_.insert(name);
      wanted = true;
    }
    return !wanted;
  });
  const auto is_gone = [&](const std::string& id) {
    return !std::ranges::contains(frame.gpus, id, &Gpu::id);
  };
  std::erase_if(frame.events, [&](const Event& event) { return !event.gpu.empty() && is_gone(event.gpu); });
  for (auto& process : frame.processes)
    std::erase_if(process.gpus, [&](const GpuUse& use) { return is_gone(use.id); });
  std::erase_if(frame.processes, [](const Process& process) { return process.gpus.empty(); });
  std::erase_if(frame.servers, [&](Server& server) {
    if (server.gpus_assumed) std::erase_if(server.gpus, is_gone);
    const bool is_elsewhere = !server.gpus.empty() && std::ranges::all_of(server.gpus, is_gone);
    if (is_elsewhere && server.is_named) {
      server = {.id = server.id,
                .engine = server.engine,
                .url = server.url,
                .problem = "it runs on GPUs that --devices leaves out"};
      return false;
    }
    return is_elsewhere;
  });
  std::erase_if(frame.workloads, [&](const Workload& workload) {
    const bool is_job = frame.job && workload.id == frame.job->workload;
    return !is_job && !workload.gpus.empty() && std::ranges::all_of(workload.gpus, is_gone);
  });
  if (frame.job) frame.job->gpus_chosen = true;
}

bool Selector::keep(Frame& frame) {
  if (!first_time_) first_time_ = frame.time;
  if (!is_in_range(frame)) return false;
  if (!selection_.devices.empty()) {
    keep_devices(frame);
    if (frame.gpus.empty() && frame.sources.empty()) return false;
  }
  if (!first_kept_start_) first_kept_start_ = frame.time - to_duration(frame.interval);
  covered_ = frame.time - *first_kept_start_;
  last_interval_ = frame.interval;
  ++kept_;
  return true;
}

bool Selector::has_enough() const {
  // A frame that comes a little early still completes the duration.
  return (selection_.count && kept_ >= *selection_.count) ||
         (selection_.duration && kept_ > 0 && covered_ + (last_interval_ / 4) >= *selection_.duration);
}

Result<> Selector::check_devices() const {
  for (const auto& name : selection_.devices) {
    if (!seen_.empty() && !matched_.contains(name)) {
      return failure("--devices: there is no GPU '{}'. Choose from {}, or give a UUID or a PCI address", name,
                     fmt::join(seen_, ", "));
    }
  }
  return {};
}

}  // namespace gpusol
