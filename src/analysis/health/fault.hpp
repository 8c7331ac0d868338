#pragma once

#include <optional>
#include <utility>

#include "analysis/findings/finding.hpp"

namespace gpusol {

enum class HealthStatus : std::uint8_t { Pass, Warn, Fail };

inline std::string_view name_of(HealthStatus status) {
  return std::to_array<std::string_view>({"pass", "warn", "fail"}).at(std::to_underlying(status));
}

/// What one check found wrong with a GPU or a node, from when it was first seen.
struct Fault {
  std::string_view id;  ///< The check's.
  HealthStatus status = HealthStatus::Warn;
  std::string_view cause;
  int xid = 0;  ///< 0 unless it is one.
  std::string summary;
  std::string_view action;
  std::vector<Evidence> evidence;
  /// For how long it stands after it was last seen. With none, it stands until the check passes.
  Seconds hold{};

  std::string node;
  std::string gpu;  ///< Empty for a fault of the node.
  Span span;        ///< From the first to the last time that it was seen.
  std::optional<Time> cleared;

  [[nodiscard]] std::string label() const {
    return xid != 0 ? "xid " + std::to_string(xid) : std::string{id};
  }
  [[nodiscard]] auto kind() const { return std::tie(id, status, cause, xid); }
};

/// Faults of one kind, on any GPUs and at any times.
struct FaultGroup {
  const Fault* latest;
  std::vector<std::string> gpus;
  std::size_t max_times = 0;  ///< On any one GPU.
  Span span;
  bool stands = false;
};

/// The worst first. The groups point into `faults`.
std::vector<FaultGroup> group_faults(std::span<const Fault> faults);

/// The worst of that GPU, or with an empty id of the node itself. Null if it has none.
const Fault* worst_fault(std::span<const Fault> faults, std::string_view gpu);

inline HealthStatus health_status_of(const Fault* fault) {
  return fault != nullptr ? fault->status : HealthStatus::Pass;
}

/// The worst status of all.
HealthStatus health_status_of(std::span<const Fault> faults);

}  // namespace gpusol
