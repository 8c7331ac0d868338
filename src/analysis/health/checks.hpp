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

struct GpuPast {
  Growth corrected, replays, link_crc, link_retries;
  double most_links_up = 0;
  bool needed_recovery = false;

  void add(Time time, const GpuReadings& readings);
};

struct GpuExam {
  const Frame& frame;
  const Gpu& gpu;
  const GpuPast& past;
  const Thresholds& limits;
};

using PortErrors = std::map<std::string, Growth>;

struct NodeExam {
  const Frame& frame;
  const PortErrors& ports;
  const Thresholds& limits;
};

template <class Exam>
struct Check {
  std::string_view id;
  Verdict (*run)(const Exam&);
  bool (*applies)(const Exam&) = [](const Exam&) { return true; };
};

std::span<const Check<GpuExam>> gpu_checks();
std::span<const Check<NodeExam>> node_checks();
std::vector<std::string_view> check_ids();

Verdict uncorrected_errors(const GpuExam& exam);
Verdict corrected_errors(const GpuExam& exam);
Verdict remapping(const GpuExam& exam);
Verdict chip_errors(const GpuExam& exam);

Verdict pcie_width(const GpuExam& exam);
Verdict pcie_speed(const GpuExam& exam);
Verdict pcie_replays(const GpuExam& exam);
Verdict link_state(const GpuExam& exam);
Verdict link_errors(const GpuExam& exam);

/// The fault that an Xid is, but for its place and time.
Fault xid_fault(int number);

/// For a count that does not grow faster than `limit` a minute.
Verdict calm(const Growth& growth, double limit);

/// How long a passing fault stands, so that a scrape or a scheduler sees it.
inline constexpr Seconds short_hold{60};

}  // namespace gpusol::health
