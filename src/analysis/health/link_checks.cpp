#include <fmt/format.h>

#include "analysis/health/checks.hpp"
#include "model/figures.hpp"

namespace gpusol::health {
namespace {

constexpr std::string_view reseat_it =
    "Check the slot and its riser, and the BIOS's PCIe settings. Reseat the card.";
constexpr std::string_view check_links =
    "Drain the node and reset its GPUs. Where there are switches, check the fabric manager. If it returns, "
    "tell the vendor.";

// A mean over a period has the idle time in it.
bool is_under_load(const GpuInput& input) {
  return input.frame.rollups.empty() &&
         input.gpu.readings.busy_pct.value_or(0) >= input.limits.working_busy_pct;
}

Verdict idle_link() { return Verdict{"an idle link slows down by design, so it is judged only under load"}; }

// Such a GPU shares a package and the memory with its CPU. GB10 reports generation 1 with one lane.
bool has_no_pcie_link(const Gpu& gpu) { return gpu.memory_shared || gpu.name.ends_with(" GB10"); }

Verdict no_pcie_link() { return Verdict{"the GPU is joined to its CPU without PCIe"}; }

// A card has links only where someone fitted a bridge.
bool has_links_built_in(const Gpu& gpu) {
  const auto is_named = [&](std::string_view part) { return gpu.name.contains(part); };
  return std::ranges::any_of(std::array{"SXM", "HBM", "H200", "B200", "B300", "Instinct MI3"}, is_named) &&
         !is_named("NVL");
}

}  // namespace

Verdict pcie_width(const GpuInput& input) {
  if (has_no_pcie_link(input.gpu)) return no_pcie_link();
  const GpuReadings& r = input.gpu.readings;
  if (const Reading both = r.pcie_width + r.pcie_max_width; !both) return both.reason();
  if (std::round(*r.pcie_width) >= std::round(*r.pcie_max_width)) return {};
  // An idle link may turn lanes off as well.
  if (!is_under_load(input)) return idle_link();
  return Fault{.summary = fmt::format("The PCIe link has {} of its {} lanes.", fixed(r.pcie_width, 0),
                                      fixed(r.pcie_max_width, 0)),
               .action = reseat_it,
               .evidence = {{"width", r.pcie_width}, {"max_width", r.pcie_max_width}}};
}

Verdict pcie_speed(const GpuInput& input) {
  if (has_no_pcie_link(input.gpu)) return no_pcie_link();
  const GpuReadings& r = input.gpu.readings;
  if (const Reading both = r.pcie_generation + r.pcie_max_generation; !both) return both.reason();
  if (*r.pcie_generation >= *r.pcie_max_generation) return {};
  if (!is_under_load(input)) return idle_link();
  return Fault{.summary = fmt::format("Under load, the PCIe link runs at generation {} of {}.",
                                      fixed(r.pcie_generation, 0), fixed(r.pcie_max_generation, 0)),
               .action = reseat_it,
               .evidence = {{"generation", r.pcie_generation},
                            {"max_generation", r.pcie_max_generation},
                            {"busy_pct", r.busy_pct}},
               .hold = short_hold};
}

// PCIe allows one bit in 10^12 to be wrong, which is 0.06 a minute for each GT/s of each lane.
Verdict pcie_replays(const GpuInput& input) {
  const Growth& replays = input.past.replays;
  if (!replays.total()) return replays.total().reason();
  const GpuReadings& r = input.gpu.readings;
  const double gigatransfers = std::exp2(std::clamp(r.pcie_max_generation.value_or(5), 3.0, 7.0));
  const double limit = 0.06 * gigatransfers * r.pcie_max_width.value_or(16);
  if (replays.per_minute() <= limit) return check_error_rate(replays, limit);
  return Fault{.summary = fmt::format(
                   "The PCIe link has to resend {} packets a minute, where a healthy one resends {} at most.",
                   rounded(replays.per_minute()), fixed(limit, 0)),
               .action = reseat_it,
               .evidence = {{"per_min", replays.per_minute()}, {"limit_per_min", limit}},
               .hold = short_hold};
}

Verdict link_state(const GpuInput& input) {
  const GpuReadings& r = input.gpu.readings;
  if (const Reading both = r.links_up + r.links_down; !both) return both.reason();
  if (r.links_down == 0.0) return {};
  if (!input.gpu.slices.empty() && !input.gpu.is_amd()) return Verdict{"MIG mode turns NVLink off"};
  const bool is_built_in = has_links_built_in(input.gpu);
  double expected = input.past.max_links_up;
  for (const Gpu& peer : input.frame.gpus) {
    if (is_built_in && peer.name == input.gpu.name)
      expected = std::max(expected, peer.readings.links_up.value_or(0));
  }
  const bool has_fallen = *r.links_up < expected;
  if (!has_fallen && (!is_built_in || (r.links_up == 0.0 && input.frame.gpus.size() == 1)))
    return Verdict{"some links are down, but they may have nothing at their other end"};
  return Fault{
      .status = has_fallen ? HealthStatus::Fail : HealthStatus::Warn,
      .summary = fmt::format("{} of its {} {} links are up{}.", fixed(r.links_up, 0),
                             fixed(r.links_up + r.links_down, 0), input.gpu.is_amd() ? "XGMI" : "NVLink",
                             has_fallen ? fmt::format(", where {} should be", expected) : ""),
      .action = check_links,
      .evidence = {{"links_up", r.links_up}, {"links_down", r.links_down}}};
}

Verdict link_errors(const GpuInput& input) {
  const Growth& checksums = input.past.link_crc;
  const Growth& retries = input.past.link_retries;
  if (!checksums.total()) return checksums.total().reason();
  const Reading retried = retries.total() ? retries.per_minute() : retries.total();
  if (checksums.per_minute() + retried.value_or(0) <= 0) {
    const Verdict verdict = check_error_rate(checksums, 0);
    return verdict.unknown.empty() && retried ? check_error_rate(retries, 0) : verdict;
  }
  constexpr double max_checksums_per_min = 100 * 60;
  const bool has_retries = retried.value_or(0) > 0;
  return Fault{.status = has_retries || checksums.per_minute() >= max_checksums_per_min ? HealthStatus::Fail
                                                                                        : HealthStatus::Warn,
               .cause = has_retries ? "retries" : "checksums",
               .summary = fmt::format("Its links to other GPUs count {} {} errors a minute.",
                                      rounded(has_retries ? retried : checksums.per_minute()),
                                      has_retries ? "replay and recovery" : "checksum"),
               .action = check_links,
               .evidence = {{"checksums_per_min", checksums.per_minute()}, {"retries_per_min", retried}},
               .hold = short_hold};
}

}  // namespace gpusol::health
