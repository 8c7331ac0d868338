#include <fmt/format.h>

#include "analysis/health/checks.hpp"
#include "model/figures.hpp"

namespace gpusol::health {
namespace {

// NVIDIA's tables hold 512 remapped rows, or 64 retired pages.
constexpr double max_remapped_rows = 512;
constexpr double max_retired_pages = 63;

constexpr std::string_view replace_it =
    "Drain the GPU, run the vendor's field diagnostic, and have it replaced if that fails.";

std::string errors_of(Reading count, std::string_view kind) {
  return counted(static_cast<std::uint64_t>(std::clamp(*count, 0.0, 1e18)), fmt::format("{} error", kind));
}

}  // namespace

Verdict uncorrected_errors(const GpuInput& input) {
  const Reading count = input.gpu.readings.ecc_uncorrected_total;
  if (count == Missing::NotSupported) return Verdict{"the GPU has no ECC, or has it turned off"};
  if (!count) return count.reason();
  if (count == 0.0) return {};
  return Fault{.status = HealthStatus::Fail,
               .summary = fmt::format("Its memory has had {} since the driver loaded.",
                                      errors_of(count, "uncorrectable")),
               .action =
                   "Drain the GPU and reset it, which takes the bad memory out of use. If the errors return, "
                   "have it replaced.",
               .evidence = {{"uncorrected_total", count}}};
}

Verdict corrected_errors(const GpuInput& input) {
  const Growth& errors = input.past.corrected;
  if (errors.total() == Missing::NotSupported) return Verdict{"the GPU has no ECC, or has it turned off"};
  if (!errors.total()) return errors.total().reason();
  if (errors.per_minute() <= input.limits.ecc_per_min)
    return check_error_rate(errors, input.limits.ecc_per_min);
  return Fault{
      .summary = fmt::format("Its memory corrects {} errors a minute.", rounded(errors.per_minute())),
      .action = "Results are still right. If it goes on after a reset, tell the vendor's support.",
      .evidence = {{"per_min", errors.per_minute()}, {"corrected_total", errors.total()}},
      .hold = short_hold};
}

Verdict remapping(const GpuInput& input) {
  const GpuReadings& r = input.gpu.readings;
  const auto fault = [&](HealthStatus status, std::string_view cause, std::string summary,
                         std::string_view action) {
    return Fault{.status = status,
                 .cause = cause,
                 .summary = std::move(summary),
                 .action = action,
                 .evidence = {{"remapped_corrected_total", r.remapped_corrected_total},
                              {"remapped_uncorrected_total", r.remapped_uncorrected_total},
                              {"retired_pages_total", r.retired_pages_total}}};
  };
  if (r.remap_failed.value_or(0) > 0)
    return fault(HealthStatus::Fail, "failed", "Bad memory could not be taken out of use.", replace_it);
  if (!input.gpu.is_amd() && r.retired_pages_total.value_or(0) >= max_retired_pages) {
    return fault(HealthStatus::Fail, "exhausted",
                 fmt::format("{} memory pages are retired, which is the most that the GPU can retire.",
                             fixed(r.retired_pages_total, 0)),
                 replace_it);
  }
  if (r.remap_pending.value_or(0) > 0)
    return fault(HealthStatus::Warn, "pending", "Bad memory has been found, and is not yet taken out of use.",
                 "Reset the GPU, or reboot, before the next job.");
  if (r.remapped_uncorrected_total.value_or(0) >= max_remapped_rows) {
    return fault(HealthStatus::Warn, "exhausted",
                 fmt::format("{} rows were remapped for uncorrectable errors.",
                             fixed(r.remapped_uncorrected_total, 0)),
                 replace_it);
  }
  return r.remap_pending ? Verdict{} : r.remap_pending.reason();
}

Verdict chip_errors(const GpuInput& input) {
  const Reading count = input.gpu.readings.chip_uncorrected_total;
  if (!count) return count.reason();
  if (count == 0.0) return {};
  return Fault{
      .status = HealthStatus::Fail,
      .summary = fmt::format("The chip has had {} outside its memory.", errors_of(count, "uncorrectable")),
      .action =
          "Drain the node and reboot it. `amd-smi metric --ecc-blocks` names the block for AMD's support.",
      .evidence = {{"uncorrected_total", count}}};
}

}  // namespace gpusol::health
