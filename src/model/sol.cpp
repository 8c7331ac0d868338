#include "model/sol.hpp"

#include <algorithm>

#include "model/absolute.hpp"
#include "model/mig.hpp"
#include "model/peaks.hpp"

namespace gpusol {
namespace {

// Without a counter, a SOL that the source stated stands, and else the first part gives the reason.
Reading sol_of(std::span<const SolPart> parts, const GpuReadings& readings, Reading stated) {
  const auto* part = busiest(parts, readings);
  return part != nullptr ? readings.*part->field : (readings.*parts.front().field).or_else(stated);
}

void derive_memory(GpuReadings& readings) {
  if (!readings.memory_free_bytes || !readings.memory_reserved_bytes) return;
  const double rest = *readings.memory_free_bytes + *readings.memory_reserved_bytes;
  readings.memory_total_bytes = readings.memory_total_bytes.or_else(readings.memory_used_bytes + rest);
  readings.memory_used_bytes =
      readings.memory_used_bytes.or_else(plausible(readings.memory_total_bytes + -rest, Unit::Bytes));
}

}  // namespace

const SolPart* busiest(std::span<const SolPart> parts, const GpuReadings& readings) {
  const SolPart* best = nullptr;
  for (const auto& part : parts) {
    const Reading reading = readings.*part.field;
    if (reading && (best == nullptr || *reading > *(readings.*best->field))) best = &part;
  }
  return best;
}

const SolPart* limiter_of(std::span<const SolPart> parts, const GpuReadings& readings) {
  const SolPart* part = busiest(parts, readings);
  const bool was_raised = part != nullptr && parts.front().field == &GpuReadings::tensor_pct &&
                          readings.tensor_pct &&
                          readings.compute_sol_pct.value_or(0) > *(readings.*part->field) + 0.01;
  return was_raised ? &parts.front() : part;
}

Reading tensor_share(Reading counter_pct, std::string_view gpu_name) {
  if (!counter_pct) return counter_pct;
  return std::min(100.0, *counter_pct * (100 / tensor_counter_ceiling_pct(gpu_name).value_or(100)));
}

bool counters_contradict_busy(const GpuReadings& readings) {
  // Idle pipes alone prove nothing: only the engine and SM counters must move when a kernel runs.
  if (!readings.graphics_pct && !readings.sm_active_pct) return false;
  return readings.busy_pct.value_or(0) >= 50 && std::ranges::all_of(counter_fields, [&](GpuField field) {
           return (readings.*field).value_or(0) == 0;
         });
}

void drop_counters(GpuReadings& readings, Missing reason) {
  for (const auto field : counter_fields) readings.*field = reason;
  for (const auto field : counter_burst_fields) readings.*field = reason;
}

void copy_counters(GpuReadings& readings, const GpuReadings& other) {
  for (const auto field : counter_fields) readings.*field = other.*field;
  for (const auto field : counter_burst_fields) readings.*field = other.*field;
}

void derive(GpuReadings& readings, std::string_view gpu_name) {
  readings.busy_pct = readings.busy_pct.or_else(readings.graphics_pct);
  readings.compute_sol_pct = sol_of(compute_parts, readings, readings.compute_sol_pct);
  if (const Reading tensor = tensor_share(readings.tensor_pct, gpu_name))
    readings.compute_sol_pct = std::max(*tensor, *readings.compute_sol_pct);
  readings.memory_sol_pct = sol_of(memory_parts, readings, readings.memory_sol_pct);
  readings.nvlink_total_bytes_per_s = (readings.nvlink_rx_bytes_per_s + readings.nvlink_tx_bytes_per_s)
                                          .or_else(readings.nvlink_total_bytes_per_s);
  derive_memory(readings);
  // The driver refuses its calls with that reason, and then does not give the action either.
  if (readings.busy_pct == Missing::NeedsReset || readings.power_w == Missing::NeedsReset)
    readings.recovery_action = std::max(1.0, readings.recovery_action.value_or(0));
}

void derive(Frame& frame) {
  const auto complete = [](Device& device) {
    derive(device.readings, device.name);
    if (!device.readings.compute_sol_pct && !device.readings.memory_sol_pct &&
        !device.readings.sm_active_pct) {
      device.sol_source = SolSource::None;
    }
  };
  for (auto& gpu : frame.gpus) {
    std::ranges::for_each(gpu.slices, complete);
    if (!gpu.slices.empty()) add_slice_total(gpu);
    complete(gpu);
    add_absolute_figures(gpu);
  }
}

}  // namespace gpusol
