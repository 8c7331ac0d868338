#pragma once

#include <string_view>

namespace gpusol {

/// What a GPU's datasheet says. Rates are dense, without 2:4 sparsity. 0 is not known.
struct Peaks {
  std::string_view name;  ///< As the driver gives it.
  int sms;
  /// FLOPs per clock and SM. The tensor rate is for 16-bit inputs with FP32 accumulation, which
  /// GeForce cards run at half speed. TF32 has half of it.
  int tensor_flops, fp32_flops, fp64_flops;
  int memory_gb;
  int dram_gb_per_s;

  /// The tensor cores of Volta and Turing take neither BF16 nor TF32.
  [[nodiscard]] constexpr bool has_bf16() const { return !name.starts_with("Tesla "); }
};

/// Null for a GPU that is not in the table. Names match whole: an H20 is no H200.
const Peaks* find_peaks(std::string_view name);

}  // namespace gpusol
