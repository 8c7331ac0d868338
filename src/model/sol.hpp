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

/// Every hardware counter. All of a device's come by one route.
inline constexpr auto counter_fields = std::to_array<GpuField>(
    {&GpuReadings::graphics_pct, &GpuReadings::sm_active_pct, &GpuReadings::occupancy_pct,
     &GpuReadings::tensor_pct, &GpuReadings::fp16_pct, &GpuReadings::fp32_pct, &GpuReadings::fp64_pct,
     &GpuReadings::int_pct, &GpuReadings::dram_pct, &GpuReadings::l2_pct, &GpuReadings::l1_pct,
     &GpuReadings::issue_pct, &GpuReadings::xu_pct, &GpuReadings::pcie_pct});

/// The extremes that a route gives when it samples faster than the frames.
inline constexpr auto counter_burst_fields =
    std::to_array<GpuField>({&GpuReadings::compute_min_pct, &GpuReadings::compute_max_pct,
                             &GpuReadings::memory_min_pct, &GpuReadings::memory_max_pct});

constexpr bool has_counters(const GpuReadings& readings) {
  return readings.tensor_pct || readings.sm_active_pct || readings.dram_pct;
}

/// The part with the highest reading, or null when none was read.
const SolPart* busiest(std::span<const SolPart> parts, const GpuReadings& readings);

/// The part that gave the SOL. It is the busiest, unless that is a tensor counter that cannot reach 100%.
const SolPart* limiter_of(std::span<const SolPart> parts, const GpuReadings& readings);

/// A reading of the tensor counter, as a share of the most that this card's can show.
Reading tensor_share(Reading counter_pct, std::string_view gpu_name);

/// Whether an unread tensor or FP32 pipe could be busier than Compute SOL says.
constexpr bool compute_is_lower_bound(const GpuReadings& readings) {
  return !readings.tensor_pct || !readings.fp32_pct;
}

/// Whether the counters claim that nothing at all ran on a GPU that is busy. They can stick at zero
/// after a fault, or while a profiler holds them.
bool counters_contradict_busy(const GpuReadings& readings);

/// Makes every counter missing.
void drop_counters(GpuReadings& readings, Missing reason);

/// Replaces the counters and their extremes with those of `other`.
void copy_counters(GpuReadings& readings, const GpuReadings& other);

/// Fills in the figures that follow from others: both SOLs, busy time from the graphics engine, the
/// memory sum and NVLink's total.
void derive(GpuReadings& readings, std::string_view gpu_name = {});

/// The same for every GPU and slice, with a MIG card's total and the absolute figures.
void derive(Frame& frame);

}  // namespace gpusol
