#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include "base/reading.hpp"

namespace gpusol {

/// Rates are dense, without 2:4 sparsity. One of 0 is for a type that the chip has no unit for.
struct Datasheet {
  double bf16_tflops = 0, fp8_tflops = 0, int8_tops = 0, fp4_tflops = 0;
  double memory_gb = 0;  ///< As labelled, which is close to GiB.
  double dram_gb_per_s = 0;
  double link_gb_per_s = 0;  ///< To other GPUs, each way: NVLink or xGMI where it is built in, and else PCIe.
};

/// GPUs that the user describes, by name.
using OwnGpus = std::map<std::string, Datasheet, std::less<>>;

/// A GPU of gpusol's own table. 0 is not known.
struct Peaks {
  std::string_view name;  ///< As the driver gives it.
  int sms;
  /// FLOPs per clock and SM. The tensor rate is for 16-bit inputs with FP32 accumulation, which
  /// GeForce cards run at half speed. TF32 has half of it.
  int tensor_flops, fp32_flops, fp64_flops;
  Datasheet sheet;

  /// The tensor cores of Volta and Turing take neither BF16 nor TF32.
  [[nodiscard]] constexpr bool has_bf16() const { return !name.starts_with("Tesla "); }
};

/// NVLink's peak in each direction. For a GPU that it does not know, that of an H100.
constexpr double nvlink_peak_bytes_per_s(std::string_view name) {
  if (name.contains("B200") || name.contains("B300")) return 900e9;
  if (name.contains("A100")) return 300e9;
  if (name.contains("H800") || name.contains("A800")) return 200e9;
  return name.contains("V100") ? 150e9 : 450e9;
}

/// Null for a GPU that is not in the table. Names match whole: an H20 is no H200.
const Peaks* find_peaks(std::string_view name);

/// The user's GPU of that name, or else the table's.
const Datasheet* find_datasheet(std::string_view name, const OwnGpus& own);

std::span<const Peaks> known_gpus();

/// What the tensor counter shows at the card's peak with FP32 accumulation, which is what PyTorch uses.
/// Nothing where that is not known.
std::optional<double> tensor_counter_ceiling_pct(std::string_view name);

/// The clock that a lost one is measured against. It is the driver's highest, except on desktop and
/// workstation cards. They never reach that, so it is their rated boost clock.
Reading reachable_clock_mhz(std::string_view name, Reading highest_mhz);

}  // namespace gpusol
