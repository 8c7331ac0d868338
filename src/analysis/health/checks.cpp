#include "analysis/health/checks.hpp"

#include <fmt/format.h>

#include "model/figures.hpp"

namespace gpusol::health {
namespace {

std::string_view why_unknown(Missing reason) {
  switch (reason) {
    case Missing::NotSupported: return "the GPU or its driver does not report it";
    case Missing::NotInSource: return "the source has no figures for it";
    case Missing::NoPermission: return "the driver shows that only to root";
    case Missing::GpuLost:
    case Missing::Stalled: return "the GPU does not answer";
    case Missing::TurnedOff: return "it is turned off, as NVLink is in MIG mode";
    case Missing::InUse: return "`gpusol pause --driver` keeps the agent from the driver";
    case Missing::NeedsReset: return "the driver gives nothing until the GPU is reset";
    case Missing::Asleep: return "the GPU sleeps, and reading it would wake it";
    default: return "the reading failed";
  }
}

Verdict presence(const GpuInput& input) {
  // An AMD card that is being reset still has its files.
  if (const Reading busy = input.gpu.readings.busy_pct; input.gpu.state == GpuState::Ok)
    return busy == Missing::Stalled || busy == Missing::InUse ? Verdict{busy.reason()} : Verdict{};
  if (input.gpu.state == GpuState::Lost) {
    return Fault{
        .status = HealthStatus::Fail,
        .cause = "lost",
        .summary = "The GPU has fallen off the bus.",
        .action = "Drain the node and reboot it. If it happens again, have the GPU reseated or replaced."};
  }
  const auto age = input.gpu.reading_age;
  const Reading age_s = age ? Reading{age->count()} : Reading{};
  return Fault{.status = age_s.value_or(0) < input.limits.stalled_s ? HealthStatus::Warn : HealthStatus::Fail,
               .cause = "stalled",
               .summary = fmt::format("The driver has not answered for this GPU{}.",
                                      age ? " for " + duration(*age) : ""),
               .action = "Look at `dmesg`. If it stays so, drain the node and reboot it.",
               .evidence = {{"silent_s", age_s}}};
}

Verdict recovery(const GpuInput& input) {
  const Reading asked = input.gpu.readings.recovery_action;
  if (!asked) return asked.reason();
  if (asked == 0.0) return {};
  Fault fault{
      .status = HealthStatus::Fail,
      .cause = "reset",
      .summary = "The driver says that the GPU must be recovered.",
      .action = "End its jobs, and reset it with `sudo gpusol pause --driver -- nvidia-smi --gpu-reset`.",
      .evidence = {{"recovery_action", asked}}};
  if (asked == 2.0)
    std::tie(fault.cause, fault.action) = std::pair{"reboot", "Drain the node and reboot it."};
  if (asked == 3.0)
    std::tie(fault.status, fault.cause, fault.action) = std::tuple{
        HealthStatus::Warn, "drain", "End the jobs that use its links to other GPUs, and check again."};
  return fault;
}

// The errors themselves come as events. This only says whether all of them would have been seen.
Verdict xids_are_seen(const GpuInput& input) {
  const SourceStatus* log = find_source(input.frame, "kernel-log");
  const Reading exported = input.gpu.readings.last_xid;  // From dcgm-exporter.
  if (log == nullptr) return exported || exported == Missing::NoneSeen ? Verdict{} : Missing::NotInSource;
  return log->ok ? Verdict{} : Verdict{log->detail};
}

bool has_reason(Reading throttle, std::uint64_t bits) {
  return (static_cast<std::uint64_t>(*throttle) & bits) != 0;
}

// Heat and the power brake both set that bit, and older GPUs set no other.
Verdict unless_slowed(const Gpu& gpu, std::uint64_t bits) {
  if ((gpu.throttle_unlogged & bits) != 0) return Verdict{"the log has no column for that reason"};
  const Reading throttle = gpu.readings.throttle;
  return has_reason(throttle, 0x8U) && !has_reason(throttle, 0x40U | 0x80U)
             ? Verdict{"the hardware lowers the clock, and the source does not say why"}
             : Verdict{};
}

Verdict thermal(const GpuInput& input) {
  const GpuReadings& r = input.gpu.readings;
  if (!r.throttle) return r.throttle.reason();
  if (!has_reason(r.throttle, 0x20U | 0x40U)) return unless_slowed(input.gpu, 0x20U | 0x40U);
  return Fault{.summary = r.temperature_c
                              ? fmt::format("Heat lowers the clock, at {} °C.", fixed(r.temperature_c, 0))
                              : "Heat lowers the clock.",
               .action = "Check the fans, the airflow and the temperature of the room or the coolant.",
               .evidence = {{"temperature_c", r.temperature_c},
                            {"memory_temperature_c", r.memory_temperature_c},
                            {"sm_clock_mhz", r.sm_clock_mhz}},
               .hold = short_hold};
}

Verdict power_brake(const GpuInput& input) {
  const GpuReadings& r = input.gpu.readings;
  if (!r.throttle) return r.throttle.reason();
  if (!has_reason(r.throttle, 0x80U)) return unless_slowed(input.gpu, 0x80U);
  return Fault{.summary = "The machine's power brake holds the clock at half or less.",
               .action = "Check the power supplies and their cables, and the BMC's event log.",
               .evidence = {{"power_w", r.power_w}, {"sm_clock_mhz", r.sm_clock_mhz}},
               .hold = short_hold};
}

bool is_amds(const GpuInput& input) { return input.gpu.is_amd(); }
bool is_nvidias(const GpuInput& input) { return !input.gpu.is_amd(); }

}  // namespace

Verdict::Verdict(Missing reason) : unknown{why_unknown(reason)} {}

void GpuErrorHistory::add(Time time, const GpuReadings& readings) {
  corrected.add(time, readings.ecc_corrected_total);
  replays.add(time, readings.pcie_replays_total);
  link_crc.add(time, readings.link_crc_errors_total);
  link_retries.add(time, readings.link_retries_total);
  max_links_up = std::max(max_links_up, readings.links_up.value_or(0));
  if (readings.recovery_action) needed_recovery = *readings.recovery_action > 0;
}

Verdict check_error_rate(const Growth& growth, double limit) {
  if (growth.can_clear(limit)) return {};
  return Verdict{
      "errors were counted earlier, and their rate takes 30 s to tell. Use --duration 30s, or run the agent"};
}

std::span<const Check<GpuInput>> gpu_checks() {
  static constexpr auto checks = std::to_array<Check<GpuInput>>({
      {"presence", presence},
      {"ecc-uncorrected", uncorrected_errors},
      {"ecc-corrected", corrected_errors},
      {"remapping", remapping},
      {"ras", chip_errors, is_amds},
      {"recovery", recovery, is_nvidias},
      {"xid", xids_are_seen, is_nvidias},
      {"pcie-width", pcie_width},
      {"pcie-speed", pcie_speed},
      {"pcie-replays", pcie_replays},
      {"link-state", link_state},
      {"link-errors", link_errors},
      {"thermal", thermal},
      {"power-brake", power_brake, is_nvidias},
  });
  return checks;
}

std::vector<std::string_view> check_ids() {
  std::vector<std::string_view> ids;
  for (const auto& check : gpu_checks()) ids.push_back(check.id);
  for (const auto& check : node_checks()) ids.push_back(check.id);
  return ids;
}

}  // namespace gpusol::health
