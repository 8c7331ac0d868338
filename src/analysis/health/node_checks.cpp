#include <fmt/ranges.h>

#include "analysis/health/checks.hpp"
#include "model/driver_sources.hpp"
#include "model/figures.hpp"

namespace gpusol::health {
namespace {

const SourceStatus* broken_driver(const Frame& frame) {
  for (const auto name : driver_sources) {
    if (const SourceStatus* source = find_source(frame, name); source != nullptr && source->is_fault())
      return source;
  }
  return nullptr;
}

Verdict gpu_count(const NodeInput& input) {
  const auto found = static_cast<std::size_t>(
      std::ranges::count_if(input.frame.gpus, [](const Gpu& gpu) { return gpu.state != GpuState::Lost; }));
  const std::size_t expected = input.limits.expected_gpus;
  const bool lacks_any = input.frame.gpus.empty() && input.limits.needs_gpu;
  if (found >= expected && !lacks_any) {
    return expected > 0
               ? Verdict{}
               : Verdict{"it needs the number of GPUs that the node should have, from --expect-gpus"};
  }
  return Fault{.status = HealthStatus::Fail,
               .summary = expected > 0 ? fmt::format("{} of the {} expected can be found.",
                                                     counted(found, "GPU"), expected)
                                       : "No GPU can be found.",
               .action =
                   "Compare with `lspci`, and look at `dmesg`. A GPU that has left the bus needs a reboot, "
                   "or reseating.",
               .evidence = {{"found", static_cast<double>(found)},
                            {"expected", expected > 0 ? Reading{static_cast<double>(expected)} : Reading{}}}};
}

Verdict driver(const NodeInput& input) {
  if (!has_driver_source(input.frame)) return Missing::NotInSource;
  const SourceStatus* broken = broken_driver(input.frame);
  if (broken == nullptr) return {};
  if (input.frame.gpus.empty() && input.limits.expected_gpus == 0 && !input.limits.needs_gpu)
    return Verdict{"no GPU is known here"};
  return Fault{.status = HealthStatus::Fail,
               .cause = *std::ranges::find(driver_sources, broken->name),
               .summary = broken->detail + '.',
               .action = "Run `gpusol doctor` on the node."};
}

Verdict no_ports() { return Verdict{"no InfiniBand or RoCE port is in use"}; }

Verdict port_state(const NodeInput& input) {
  if (input.frame.ports.empty()) return no_ports();
  std::vector<std::string_view> down;
  for (const Port& port : input.frame.ports) {
    if (!port.is_up) down.push_back(port.name);
  }
  if (down.empty()) return {};
  return Fault{
      .status = HealthStatus::Fail,
      .summary = fmt::format("{} of the fabric, in use before, {} down: {}.", counted(down.size(), "port"),
                             down.size() == 1 ? "is" : "are", fmt::join(down, ", ")),
      .action = "Check the cable, the switch's port and the subnet manager (ibstat, mlxlink).",
      .evidence = {{"ports_down", static_cast<double>(down.size())}}};
}

Verdict port_errors(const NodeInput& input) {
  Verdict verdict = input.frame.ports.empty() ? no_ports() : Verdict{};
  std::vector<std::string_view> erring;
  double per_minute = 0;
  for (const Port& port : input.frame.ports) {
    const Growth& errors = input.ports.at(port.name);
    if (errors.total() && errors.per_minute() > 0) {
      erring.push_back(port.name);
      per_minute += errors.per_minute();
    } else if (verdict.unknown.empty()) {
      verdict =
          errors.total() ? check_error_rate(errors, 0) : Verdict{"a port's error counts cannot be read"};
    }
  }
  if (erring.empty()) return verdict;
  return Fault{.summary = fmt::format("The fabric counts {} errors a minute, on {}.", rounded(per_minute),
                                      fmt::join(erring, ", ")),
               .action = "Clean or replace the cable and its transceivers. `perfquery` shows each count.",
               .evidence = {{"per_min", per_minute}},
               .hold = short_hold};
}

}  // namespace

std::span<const Check<NodeInput>> node_checks() {
  static constexpr auto checks = std::to_array<Check<NodeInput>>({{"gpu-count", gpu_count},
                                                                  {"driver", driver},
                                                                  {"infiniband-state", port_state},
                                                                  {"infiniband-errors", port_errors}});
  return checks;
}

}  // namespace gpusol::health
