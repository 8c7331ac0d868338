#include "analysis/health/health_monitor.hpp"

#include <charconv>
#include <ranges>
#include "model/driver_sources.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_xid_kinds = 32;

// Most logs have none of this, and are read at a million rows a second.
bool has_health_readings(const Gpu& gpu) {
  const GpuReadings& r = gpu.readings;
  constexpr double min_thermal_bit = 0x20;
  return gpu.state != GpuState::Ok || r.throttle.value_or(0) >= min_thermal_bit || r.pcie_max_width ||
         r.pcie_max_generation || r.ecc_uncorrected_total || r.ecc_corrected_total || r.pcie_replays_total ||
         r.remap_failed || r.remap_pending || r.retired_pages_total || r.remapped_uncorrected_total ||
         r.chip_uncorrected_total || r.recovery_action || r.links_up || r.link_crc_errors_total;
}

template <class Input>
health::Verdict verdict_on(const health::Check<Input>& check, const Input& input) {
  if (std::ranges::contains(input.limits.silenced, check.id))
    return health::Verdict{"--silence turns it off"};
  const SourceStatus* agent = find_source(input.frame, "agent");
  // The frames of an agent that has gone say nothing about its GPUs.
  if (agent != nullptr && agent->is_fault() && !has_driver_source(input.frame))
    return health::Verdict{"the agent does not answer"};
  return check.run(input);
}

template <class Input>
CheckList list_checks(std::span<const health::Check<Input>> checks, const Input& input,
                      std::span<const Fault> faults) {
  CheckList list;
  for (const auto& check : checks) {
    if (!check.applies(input) || std::ranges::contains(faults, check.id, &Fault::id)) continue;
    if (const auto why = verdict_on(check, input).unknown; !why.empty()) {
      list.not_checked.emplace_back(check.id, std::string{why});
    } else {
      list.passed.push_back(check.id);
    }
  }
  return list;
}

void clear_if_over(Fault& fault, Time now, Seconds hold) {
  if (now - fault.span.to > hold) fault.cleared = fault.span.to + to_duration(hold);
}

}  // namespace

void HealthMonitor::add(const Frame& frame, const Thresholds& limits) {
  if (!frame.events.empty() && !std::ranges::contains(limits.silenced, "xid")) add_xids(frame);
  for (const Gpu& gpu : frame.gpus) {
    if (standing_count_ > 0 || has_health_readings(gpu)) add_gpu(frame, gpu, limits);
  }
  if (standing_count_ > 0 || !frame.sources.empty() || !frame.ports.empty() || limits.needs_gpu ||
      limits.expected_gpus > 0)
    add_node(frame, limits);
}

void HealthMonitor::add_xids(const Frame& frame) {
  for (const Event& event : frame.events) {
    int number = 0;
    std::from_chars(event.name.data(), event.name.data() + event.name.size(), number);
    if (event.type != "xid" || number <= 0) continue;
    auto& faults = event.gpu.empty() ? nodes_[frame.node].faults : gpus_[event.gpu].faults;
    if (faults.size() >= max_xid_kinds && !std::ranges::contains(faults, number, &Fault::xid)) continue;
    Fault fault = health::xid_fault(number);
    // No reading can show that a GPU which is gone has come back.
    if (event.gpu.empty()) fault.hold = 24h;
    fault.node = frame.node;
    fault.gpu = event.gpu;
    fault.span = {event.time, event.time};
    for (Fault& other : faults) {
      if (other.xid == number) clear_if_over(other, event.time, other.hold);
    }
    clear(faults);
    note(std::move(fault), faults);
  }
}

void HealthMonitor::add_gpu(const Frame& frame, const Gpu& gpu, const Thresholds& limits) {
  auto& [past, faults] = gpus_[gpu.id];
  // Newer drivers say themselves when a GPU has recovered.
  for (Fault& fault : faults) {
    if (fault.xid == 0 || gpu.readings.recovery_action != 0.0) continue;
    clear_if_over(fault, frame.time, health::short_hold);
    if (past.needed_recovery && fault.span.to < frame.time) fault.cleared = frame.time;
  }
  past.add(frame.time, gpu.readings);
  examine(health::gpu_checks(), {frame, gpu, past, limits}, gpu.id, faults);
}

void HealthMonitor::add_node(const Frame& frame, const Thresholds& limits) {
  auto& [ports, faults] = nodes_[frame.node];
  std::erase_if(ports, [&](const auto& entry) {
    return !std::ranges::contains(frame.ports, entry.first, &Port::name);
  });
  for (const Port& port : frame.ports) ports[port.name].add(frame.time, port.errors_total);
  examine(health::node_checks(), {frame, ports, limits}, {}, faults);
}

template <class Input>
void HealthMonitor::examine(std::span<const health::Check<Input>> checks, const Input& input,
                            const std::string& gpu, std::vector<Fault>& faults) {
  const Time now = input.frame.time;
  for (const auto& check : checks) {
    if (!check.applies(input)) continue;
    auto [found, unknown] = verdict_on(check, input);
    if (found) {
      found->id = check.id;
      found->node = input.frame.node;
      found->gpu = gpu;
      found->span = {now, now};
    }
    for (Fault& fault : faults) {
      const bool is_seen = found && found->kind() == fault.kind();
      if (fault.id == check.id && fault.hold <= 0s && unknown.empty() && !is_seen) fault.cleared = now;
    }
    if (found) note(std::move(*found), faults);
  }
  for (Fault& fault : faults) {
    if (fault.hold > 0s && !fault.cleared) clear_if_over(fault, now, fault.hold);
  }
  clear(faults);
}

void HealthMonitor::note(Fault fault, std::vector<Fault>& faults) {
  const auto same = std::ranges::find(faults, fault.kind(), &Fault::kind);
  if (same == faults.end()) {
    faults.push_back(std::move(fault));
    ++standing_count_;
    return;
  }
  fault.span.add(same->span);
  *same = std::move(fault);
}

void HealthMonitor::clear(std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    if (fault.cleared) cleared_.push_back(fault);
  }
  standing_count_ -= std::erase_if(faults, [](const Fault& fault) { return fault.cleared.has_value(); });
  // A run of warnings must not push out a failure.
  while (cleared_.size() > max_cleared)
    cleared_.erase(std::ranges::min_element(cleared_, {}, &Fault::status));
}

std::vector<Fault> HealthMonitor::standing(const Frame& frame) const {
  std::vector<Fault> faults;
  if (standing_count_ == 0) return faults;
  if (const auto node = nodes_.find(frame.node); node != nodes_.end()) faults = node->second.faults;
  for (const Gpu& gpu : frame.gpus) {
    if (const auto own = gpus_.find(gpu.id); own != gpus_.end()) faults.append_range(own->second.faults);
  }
  std::ranges::stable_sort(faults, std::greater{}, &Fault::status);
  return faults;
}

NodeHealth HealthMonitor::judge(const Frame& frame, const Thresholds& limits) const {
  const auto record_of = []<class Records>(const Records& records, const std::string& key) {
    const auto found = records.find(key);
    return found != records.end() ? found->second : typename Records::mapped_type{};
  };
  NodeHealth result{.faults = standing(frame)};
  std::ranges::copy_if(cleared_, std::back_inserter(result.cleared),
                       [&](const Fault& fault) { return fault.node == frame.node; });
  const auto node = record_of(nodes_, frame.node);
  result.node = list_checks(health::node_checks(), {frame, node.past, limits}, node.faults);
  for (const Gpu& gpu : frame.gpus) {
    auto own = record_of(gpus_, gpu.id);
    own.past.add(frame.time, gpu.readings);
    result.gpus.push_back(list_checks(health::gpu_checks(), {frame, gpu, own.past, limits}, own.faults));
  }
  return result;
}

std::vector<Fault> HealthMonitor::all() const {
  std::vector<Fault> faults{std::from_range, cleared_};
  for (const auto& record : nodes_ | std::views::values) faults.append_range(record.faults);
  for (const auto& record : gpus_ | std::views::values) faults.append_range(record.faults);
  std::ranges::sort(faults, {}, [](const Fault& fault) {
    return std::tie(fault.span.from, fault.node, fault.gpu, fault.id, fault.xid);
  });
  return faults;
}

}  // namespace gpusol
