#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "analysis/health/health_monitor.hpp"
#include "support/made_up.hpp"

namespace gpusol {

inline std::ostream& operator<<(std::ostream& out, const Fault& fault) {
  return out << fault.label() << " (" << name_of(fault.status) << ", " << fault.gpu << "): " << fault.summary;
}

}  // namespace gpusol

namespace gpusol::made_up {

/// A node whose busy H100s answer every check, with a frame each 10 s.
inline Frames sound_node(int seconds, std::size_t gpus = 1) {
  Frames frames = record(seconds, copies(gpus, always({.throttle = 0})), 10);
  for (Frame& frame : frames) {
    frame.sources = {{.name = "nvml"}, {.name = "kernel-log"}};
    for (Gpu& gpu : frame.gpus) {
      GpuReadings& r = gpu.readings;
      r.pcie_generation = r.pcie_max_generation = 5;
      r.pcie_width = r.pcie_max_width = 16;
      r.links_up = 4;
      r.links_down = r.link_crc_errors_total = r.link_retries_total = r.pcie_replays_total = 0;
      r.ecc_corrected_total = r.ecc_uncorrected_total = r.recovery_action = 0;
      r.remapped_uncorrected_total = r.retired_pages_total = r.remap_failed = r.remap_pending = 0;
    }
  }
  return frames;
}

/// As of the last frame.
inline NodeHealth health_after(const Frames& frames, const Thresholds& limits = {}) {
  HealthMonitor monitor;
  for (const Frame& frame : frames) monitor.add(frame, limits);
  return monitor.judge(frames.back(), limits);
}

/// What came of a check of the node or of its last GPU: "pass", "fail", "warn (cause)" or "not checked: why".
/// The faults of other checks follow after a semicolon, so that a test sees them too.
inline std::string outcome(std::string_view check, const Frames& frames, const Thresholds& limits = {}) {
  const NodeHealth health = health_after(frames, limits);
  Names parts;
  for (const CheckList& list : {health.node, health.gpus.empty() ? CheckList{} : health.gpus.back()}) {
    if (std::ranges::contains(list.passed, check)) parts.emplace_back("pass");
    for (const NotChecked& entry : list.not_checked) {
      if (entry.id == check) parts.push_back("not checked: " + entry.reason);
    }
  }
  for (const Fault& fault : health.faults) {
    parts.push_back(fault.id == check ? std::string{name_of(fault.status)} : "also " + fault.label());
    if (!fault.cause.empty()) parts.back() += fmt::format(" ({})", fault.cause);
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

inline testing::Matcher<const std::string&> not_checked(const std::string& part_of_reason) {
  return testing::MatchesRegex("not checked: [^;]*" + part_of_reason + "[^;]*");
}

}  // namespace gpusol::made_up
