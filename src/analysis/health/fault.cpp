#include "analysis/health/fault.hpp"

#include <algorithm>

namespace gpusol {

std::vector<FaultGroup> group_faults(std::span<const Fault> faults) {
  std::vector<FaultGroup> groups;
  for (const Fault& fault : faults) {
    auto group =
        std::ranges::find(groups, fault.kind(), [](const FaultGroup& other) { return other.latest->kind(); });
    if (group == groups.end()) group = groups.insert(group, {.latest = &fault});
    if (fault.span.to > group->latest->span.to) group->latest = &fault;
    if (!fault.gpu.empty() && !std::ranges::contains(group->gpus, fault.gpu))
      group->gpus.push_back(fault.gpu);
    const auto recurs = [&](const Fault& other) {
      return other.kind() == fault.kind() && other.gpu == fault.gpu && other.node == fault.node;
    };
    // Only one that cleared can have come again, and few of those are kept.
    group->max_times =
        std::max<std::size_t>(group->max_times, fault.cleared ? std::ranges::count_if(faults, recurs) : 1);
    group->span.add(fault.span);
    group->stands = group->stands || !fault.cleared;
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const FaultGroup& group) {
    return std::pair{group.stands, group.latest->status};
  });
  return groups;
}

const Fault* worst_fault(std::span<const Fault> faults, std::string_view gpu) {
  const Fault* worst = nullptr;
  for (const Fault& fault : faults) {
    if (fault.gpu == gpu && fault.status > health_status_of(worst)) worst = &fault;
  }
  return worst;
}

HealthStatus health_status_of(std::span<const Fault> faults) {
  return faults.empty() ? HealthStatus::Pass : std::ranges::max_element(faults, {}, &Fault::status)->status;
}

}  // namespace gpusol
