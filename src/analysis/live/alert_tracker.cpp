#include "analysis/live/alert_tracker.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "model/figures.hpp"

namespace gpusol {
namespace {

// A finding on a job's load comes and goes with its phases. This much quiet is its end.
constexpr Seconds alert_quiet_time{60};

bool ends_sharply(const Alert& alert) { return alert.kind == "health" || alert.id == "idle-allocated"; }

std::vector<const Workload*> alert_owners_of(const Frame& frame, const std::string& device) {
  const auto gpu = std::ranges::find_if(frame.gpus, [&](const Gpu& own) { return own.has(device); });
  std::vector<const Workload*> owners;
  for (const Workload& workload : frame.workloads) {
    if (gpu != frame.gpus.end() && std::ranges::contains(workload.gpus, gpu->id) &&
        (device == gpu->id || workload.slices.empty() || std::ranges::contains(workload.slices, device)))
      owners.push_back(&workload);
  }
  return owners;
}

std::string alert_place_of(const Frame& frame, std::span<const std::string> devices) {
  std::vector<std::string> labels;
  for (const Gpu& gpu : frame.gpus) {
    if (std::ranges::any_of(devices, [&](const std::string& device) { return gpu.has(device); }))
      labels.push_back(gpu_label(gpu.index, gpu.id));
  }
  if (labels.empty()) return frame.node.empty() ? "this node" : frame.node;
  return fmt::format("GPU {}{}{}", fmt::join(labels, ", "), frame.node.empty() ? "" : " of ", frame.node);
}

void add_finding_alerts(const Frame& frame, const Finding& finding, std::map<std::string, Alert>& alerts) {
  const auto add = [&](const Workload* owner, const std::string& gpu) {
    const auto key =
        fmt::format("{}/{}/{}", frame.node, finding.id, owner != nullptr ? owner->id : gpu + finding.server);
    const Alert alert{.key = key,
                      .kind = "finding",
                      .id = std::string{finding.id},
                      .title = std::string{finding.title},
                      .severity = std::string{severity_names.at(std::to_underlying(finding.severity))},
                      .summary = finding.summary,
                      .advice = finding.advice,
                      .owner = owner != nullptr ? *owner : Workload{},
                      .from = finding.span.empty() ? frame.time : finding.span.from};
    auto& gpus = alerts.try_emplace(key, alert).first->second.gpus;
    if (!gpu.empty()) gpus.push_back(gpu);
  };
  for (const std::string& gpu : finding.gpus) {
    const auto owners = alert_owners_of(frame, gpu);
    if (owners.empty()) add(nullptr, gpu);
    for (const Workload* owner : owners) add(owner, gpu);
  }
  if (finding.gpus.empty()) add(nullptr, "");
}

Alert fault_alert(const Frame& frame, const Fault& fault) {
  const auto owners = alert_owners_of(frame, fault.gpu);
  return {.key = fmt::format("{}/{}/{}/{}", frame.node, fault.label(), name_of(fault.status), fault.gpu),
          .kind = "health",
          .id = std::string{fault.id},
          .title = fmt::format("health check {} {}s", fault.label(), name_of(fault.status)),
          .severity = fault.status == HealthStatus::Fail ? "critical" : "warning",
          .summary = fault.summary,
          .advice = std::string{fault.action},
          .gpus = fault.gpu.empty() ? std::vector<std::string>{} : std::vector{fault.gpu},
          .owner = owners.empty() ? Workload{} : *owners.front(),
          .from = fault.span.empty() ? frame.time : fault.span.from};
}

}  // namespace

std::string Alert::text() const {
  std::string holder;
  if (!owner.name_space.empty()) {
    holder = fmt::format(", held by pod {}/{}", owner.name_space, owner.name);
  } else if (!owner.id.empty()) {
    holder =
        owner.user.empty() ? ", held by " + owner.id : fmt::format(", held by {} ({})", owner.user, owner.id);
  }
  if (to) return fmt::format("Ended after {}: {}, on {}{}.", duration(*to - from), title, place, holder);
  return fmt::format("{}: {}, on {}{}. {} {}", severity == "critical" ? "Critical" : "Warning", title, place,
                     holder, summary, advice);
}

AlertTracker::AlertTracker(Thresholds limits, std::span<const Alert> standing) : limits_{std::move(limits)} {
  for (const Alert& alert : standing) open_.try_emplace(alert.key, alert);
}

void AlertTracker::note_holders(const Frame& frame) {
  for (const Gpu& gpu : frame.gpus) {
    const auto owners = alert_owners_of(frame, gpu.id);
    auto& [holder, left_at] = holders_[gpu.id];
    const auto is_same = [&](const Workload* owner) { return owner->id == holder; };
    if (std::ranges::any_of(owners, is_same)) continue;
    if (!holder.empty()) left_at = frame.time;
    holder = owners.empty() ? "" : owners.front()->id;
  }
}

// Findings are of the last minute, in which a GPU may have had another workload.
bool AlertTracker::is_of_earlier_holder(const Alert& alert, Time now) const {
  return alert.kind == "finding" && std::ranges::any_of(alert.gpus, [&](const std::string& gpu) {
           const auto found = holders_.find(gpu);
           return found != holders_.end() && now - found->second.left_at <= alert_quiet_time;
         });
}

std::vector<Alert> AlertTracker::update(const Frame& frame, std::span<const Finding> findings,
                                        std::span<const Fault> faults) {
  note_holders(frame);
  std::map<std::string, Alert> current;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::Info) add_finding_alerts(frame, finding, current);
  }
  for (const Fault& fault : faults) {
    const Alert alert = fault_alert(frame, fault);
    current.try_emplace(alert.key, alert);
  }
  std::vector<Alert> changes;
  for (auto& [alert, ends_at] : open_ | std::views::values) {
    const Seconds needed{std::min(alert.id == "memory-leak" ? limits_.leak_s : limits_.hung_s, 86'400.0)};
    if (!ends_at) ends_at = frame.time + to_duration(needed + alert_quiet_time);
  }
  std::erase_if(open_, [&](const auto& entry) {
    const auto& [alert, ends_at] = entry.second;
    const bool owner_has_gone = alert.kind == "finding" && !alert.owner.id.empty() &&
                                !std::ranges::contains(frame.workloads, alert.owner.id, &Workload::id);
    if (current.contains(entry.first) || (frame.time < ends_at && !owner_has_gone)) return false;
    changes.emplace_back(alert).to = frame.time;
    return true;
  });
  for (auto& [key, alert] : current) {
    if (!open_.contains(key) && is_of_earlier_holder(alert, frame.time)) continue;
    alert.node = frame.node;
    alert.place = alert_place_of(frame, alert.gpus);
    const auto [entry, is_new] = open_.try_emplace(key, alert);
    entry->second.ends_at = frame.time + to_duration(ends_sharply(alert) ? Seconds{} : alert_quiet_time);
    if (is_new) changes.push_back(alert);
  }
  return changes;
}

std::vector<Alert> AlertTracker::standing() const {
  return {std::from_range, open_ | std::views::values | std::views::transform(&Open::alert)};
}

}  // namespace gpusol
