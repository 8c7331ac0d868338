#include "analysis/usage/frame_usage.hpp"

#include <functional>
#include <map>
#include <ranges>

#include "model/sol.hpp"

namespace gpusol {
namespace {

struct Place {
  const Process* process;
  const GpuUse* use;
  const Gpu* gpu;
  const Device* device;  ///< The GPU, or its slice.
};

std::vector<Place> places_in(const Frame& frame) {
  std::vector<Place> places;
  for (const Process& process : frame.processes) {
    for (const GpuUse& use : process.gpus) {
      const auto gpu = std::ranges::find(frame.gpus, use.id, &Gpu::id);
      if (gpu == frame.gpus.end()) continue;
      const auto slice = std::ranges::find(gpu->slices, use.instance_id, &Slice::instance_id);
      places.emplace_back(&process, &use, &*gpu,
                          slice != gpu->slices.end() ? &*slice : static_cast<const Device*>(&*gpu));
    }
  }
  return places;
}

/// Some of the processes on one device.
struct ProcessShare {
  std::size_t count = 0;
  Reading busy_pct = 0.0;

  void add(const Place& place) {
    ++count;
    busy_pct = busy_pct + place.use->busy_pct;
  }
};

using ProcessShares = std::map<const Device*, ProcessShare>;

// In a container, the driver leaves out the processes of others. They show as busy time that no listed
// process accounts for. The two are sampled at different moments, so a small gap means nothing.
bool has_unseen_processes(const GpuReadings& device, const ProcessShare& all) {
  return all.busy_pct ? *all.busy_pct < (0.8 * device.busy_pct.value_or(0)) - 5
                      : all.busy_pct == Missing::NotVisible;
}

Reading part_of(const GpuReadings& device, GpuField field, const ProcessShare& own, const ProcessShare& all) {
  const Reading figure = device.*field;
  if (figure.value_or(0) == 0) return figure;
  if (has_unseen_processes(device, all))
    return all.busy_pct ? figure.times(*own.busy_pct / *device.busy_pct) : Missing::NotVisible;
  if (own.count == all.count) return figure;
  return all.busy_pct.value_or(0) > 0 ? figure.times(*own.busy_pct / *all.busy_pct) : Missing::NotSeparable;
}

Reading sum(const auto& owners, const auto& field) {
  Reading total = owners.empty() ? Reading{} : 0.0;
  for (const auto& owner : owners) total = total + std::invoke(field, owner);
  return total;
}

void add_gpu_figures(FrameUsage& usage, std::span<const Place> places, const ProcessShares& everyone) {
  ProcessShares own;
  for (const Place& place : places) {
    own[place.device].add(place);
    usage.gpus.insert(place.gpu);
    if (!std::ranges::contains(usage.processes, place.process)) usage.processes.push_back(place.process);
  }
  for (const auto& [device, share] : own) {
    usage.is_estimate = usage.is_estimate || share.count < everyone.at(device).count ||
                        has_unseen_processes(device->readings, everyone.at(device));
    usage.compute_lower_bound = usage.compute_lower_bound || compute_is_lower_bound(device->readings);
  }
  const auto mean_part = [&](GpuField field) {
    const auto part = [&](const auto& entry) {
      return part_of(entry.first->readings, field, entry.second, everyone.at(entry.first));
    };
    return sum(own, part).times(1 / static_cast<double>(own.size()));
  };
  usage.busy_pct = mean_part(&GpuReadings::busy_pct);
  usage.compute_sol_pct = mean_part(&GpuReadings::compute_sol_pct);
  usage.memory_sol_pct = mean_part(&GpuReadings::memory_sol_pct);
  usage.gpu_memory_bytes = sum(places, [](const Place& place) { return place.use->memory_bytes; });
  usage.gpu_memory_total_bytes =
      sum(own, [](const auto& entry) { return entry.first->readings.memory_total_bytes; });
}

// A workload's figures count its helpers too, which hold no GPU.
void add_host_figures(FrameUsage& usage) {
  const auto of_workloads = [&](Reading WorkloadReadings::* field) {
    return sum(usage.workloads, [field](const Workload* workload) { return workload->readings.*field; });
  };
  const bool by_process = usage.workloads.empty();
  usage.cpu_cores = by_process ? sum(usage.processes, &Process::cpu_cores)
                               : of_workloads(&WorkloadReadings::cpu_used_cores);
  usage.memory_bytes = by_process ? sum(usage.processes, &Process::rss_bytes)
                                  : of_workloads(&WorkloadReadings::memory_used_bytes);
  usage.cpu_allocated_cores = of_workloads(&WorkloadReadings::cpu_allocated_cores);
  usage.memory_allocated_bytes = of_workloads(&WorkloadReadings::memory_allocated_bytes);
}

}  // namespace

std::vector<FrameUsage> usage_by(Grouping grouping, const Frame& frame) {
  const std::vector<Place> places = places_in(frame);
  ProcessShares everyone;
  for (const Place& place : places) everyone[place.device].add(place);
  std::vector<FrameUsage> result;
  const auto add = [&](FrameUsage usage, std::span<const Place> own) {
    add_gpu_figures(usage, own, everyone);
    add_host_figures(usage);
    result.push_back(std::move(usage));
  };
  if (grouping == Grouping::Process) {
    for (const Place& place : places) add({.instance_id = place.use->instance_id}, {&place, 1});
    return result;
  }
  const bool by_user = grouping == Grouping::User;
  std::map<std::string_view, std::pair<std::vector<const Workload*>, std::vector<Place>>> groups;
  for (const Workload& workload : frame.workloads)
    groups[by_user ? workload.user : workload.id].first.push_back(&workload);
  for (const Place& place : places)
    groups[by_user ? place.process->user : place.process->workload].second.push_back(place);
  for (const auto& [name, group] : groups)
    add({.name = std::string{name}, .workloads = group.first}, group.second);
  return result;
}

}  // namespace gpusol
