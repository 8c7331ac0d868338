#pragma once

#include <array>
#include <span>
#include <string_view>

#include "model/catalogue.hpp"

// Speed of light from hardware counters. It is never estimated from busy time or power.
namespace gpusol {

/// An arithmetic pipe or a memory level.
struct SolPart {
  std::string_view name;
  GpuField field;
};

inline constexpr auto compute_parts = std::to_array<SolPart>({
    {"tensor", &GpuReadings::tensor_pct},
    {"fp16", &GpuReadings::fp16_pct},
    {"fp32", &GpuReadings::fp32_pct},
    {"fp64", &GpuReadings::fp64_pct},
    {"int", &GpuReadings::int_pct},
});

inline constexpr auto memory_parts = std::to_array<SolPart>({
    {"dram", &GpuReadings::dram_pct},
    {"l2", &GpuReadings::l2_pct},
    {"l1", &GpuReadings::l1_pct},
});

/// The part with the highest reading, or null when none was read.
const SolPart* busiest(std::span<const SolPart> parts, const GpuReadings& readings);

/// Whether an unread tensor or FP32 pipe could be busier than Compute SOL says.
constexpr bool compute_is_lower_bound(const GpuReadings& readings) {
  return !readings.tensor_pct || !readings.fp32_pct;
}

/// Whether the counters claim that nothing at all ran on a GPU that is busy. They can stick at zero
/// after a fault, or while a profiler holds them.
bool counters_contradict_busy(const GpuReadings& readings);

/// Makes every counter missing.
void drop_counters(GpuReadings& readings, Missing reason);

/// Fills in the figures that follow from others: both SOLs, busy time from the graphics engine, the
/// memory sum and NVLink's total.
void derive(GpuReadings& readings);

/// The same for every GPU and slice.
void derive(Frame& frame);

}  // namespace gpusol
