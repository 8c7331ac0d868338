#pragma once

#include <array>

#include "model/catalogue.hpp"

// Work whose size is known, so that a counter can be held against arithmetic.
namespace gpusol {

enum class Work : std::uint8_t { Tf32Product, Fp32, Copy };

struct KnownLoad {
  std::string_view id;
  std::string_view title;
  Work work;
  GpuField counter;  ///< The one that must show it.
  int matrix_size = 0;
  bool pauses = false;  ///< After each batch, for as long as the batch took.
};

inline constexpr auto known_loads = std::to_array<KnownLoad>({
    {"tf32-256", "TF32 product, 256", Work::Tf32Product, &GpuReadings::tensor_pct, 256},
    {"tf32-1024", "TF32 product, 1024", Work::Tf32Product, &GpuReadings::tensor_pct, 1024},
    {"tf32-4096", "TF32 product, 4096", Work::Tf32Product, &GpuReadings::tensor_pct, 4096},
    {"fp32", "FP32", Work::Fp32, &GpuReadings::fp32_pct},
    {"copy", "Device copy", Work::Copy, &GpuReadings::dram_pct},
    {"fp32-half-duty", "FP32, half the time", Work::Fp32, &GpuReadings::fp32_pct, 0, true},
});

}  // namespace gpusol
