#pragma once

#include <map>

#include "analysis/health/fault.hpp"
#include "analysis/health/growth.hpp"
#include "analysis/thresholds.hpp"
#include "model/frame.hpp"

// The health checks. Each is a pure function of a frame and a little of the past. docs/health.md lists them.
namespace gpusol::health {

/// With neither member, the check has passed.
struct Verdict {
  Verdict() = default;
  Verdict(Fault found) : fault{std::move(found)} {}
  Verdict(Missing reason);
  explicit Verdict(std::string_view why) : unknown{why} {}

  std::optional<Fault> fault;
  std::string_view unknown;  ///< Why it could not run.
};

struct GpuErrorHistory {
  Growth corrected, replays, link_crc, link_retries;
  double max_links_up = 0;
  bool needed_recovery = false;

  void add(Time time, const GpuReadings& readings);
};

struct GpuInput {
  const Frame& frame;
  const Gpu& gpu;
  const GpuErrorHistory& past;
  const Thresholds& limits;
};

using PortErrors = std::map<std::string, Growth>;

struct NodeInput {
  const Frame& frame;
  const PortErrors& ports;
  const Thresholds& limits;
};

template <class Input>
struct Check {
  std::string_view id;
  Verdict (*run)(const Input&);
  bool (*applies)(const Input&) = [](const Input&) { return true; };
};

std::span<const Check<GpuInput>> gpu_checks();
std::span<const Check<NodeInput>> node_checks();
std::vector<std::string_view> check_ids();

Verdict uncorrected_errors(const GpuInput& input);
Verdict corrected_errors(const GpuInput& input);
Verdict remapping(const GpuInput& input);
Verdict chip_errors(const GpuInput& input);

Verdict pcie_width(const GpuInput& input);
Verdict pcie_speed(const GpuInput& input);
Verdict pcie_replays(const GpuInput& input);
Verdict link_state(const GpuInput& input);
Verdict link_errors(const GpuInput& input);

/// The fault that an Xid is, but for its place and time.
Fault xid_fault(int number);

/// For a count that does not grow faster than `limit` a minute.
Verdict check_error_rate(const Growth& growth, double limit);

/// How long a passing fault stands, so that a scrape or a scheduler sees it.
inline constexpr Seconds short_hold{60};

}  // namespace gpusol::health
