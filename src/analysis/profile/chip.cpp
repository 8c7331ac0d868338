#include "analysis/profile/chip.hpp"

#include <array>
#include <utility>

#include "base/number_format.hpp"

namespace gpusol::profiling {
namespace {

// A trace can name a chip by its board, as "AMD Radeon Graphics", or not at all. The first row that fits
// wins.
struct ChipTraits {
  int major, minor, sms;
  double memory_gib;
  std::string_view word, name;
};

constexpr auto chips_by_traits = std::to_array<ChipTraits>({
    {7, 0, 80, 16, "PCIE", "Tesla V100-PCIE-32GB"},
    {7, 0, 80, 32, "PCIE", "Tesla V100-PCIE-32GB"},
    {7, 0, 80, 16, "", "Tesla V100-SXM2-16GB"},
    {7, 0, 80, 32, "", "Tesla V100-SXM2-32GB"},
    {8, 0, 108, 40, "", "NVIDIA A100-SXM4-40GB"},
    {8, 0, 108, 80, "PCIe", "NVIDIA A100 80GB PCIe"},
    {8, 0, 108, 80, "", "NVIDIA A100-SXM4-80GB"},
    {9, 0, 114, 80, "", "NVIDIA H100 PCIe"},
    {9, 0, 132, 80, "", "NVIDIA H100 80GB HBM3"},
    {9, 0, 132, 141, "", "NVIDIA H200"},
    {10, 0, 148, 180, "", "NVIDIA B200"},
    {9, 0, 104, 64, "", "AMD Instinct MI210"},  // One die of an MI250 has the same peaks.
    {9, 0, 110, 64, "", "AMD Instinct MI250X"},
    {9, 4, 304, 192, "", "AMD Instinct MI300X"},
    {9, 4, 304, 256, "", "AMD Instinct MI325X"},
});

// For other chips, the FP32 rate follows from the tensor rate. These run their plain units at a higher clock,
// or multiply FP32 matrices in their matrix units.
struct PlainRates {
  std::string_view word;
  double fp64_tflops, fp32_tflops;
};

constexpr auto plain_rates = std::to_array<PlainRates>({
    {"A100", 19.5, 19.5},
    {"A800", 19.5, 19.5},
    {"A30", 10.3, 10.3},
    {"H800 PCIe", 0, 51.2},
    {"H800", 0, 67},
    {"H100 PCIe", 51.2, 51.2},
    {" NVL", 60, 60},
    {"H100", 67, 67},
    {"H200", 67, 67},
    {"GB200", 40, 80},
    {"B200", 37.2, 74.4},
    {"MI210", 45.3, 45.3},
    {"MI250X", 47.9, 47.9},
    {"MI300X", 163.4, 163.4},
    {"MI325X", 163.4, 163.4},
    {"MI300A", 122.6, 122.6},
    {"MI350X", 0, 144.2},
    {"MI355X", 0, 157.3},
});

const Peaks* peaks_by_traits(const Device& device) {
  // The V100S has the V100's traits and higher peaks.
  if (device.name.contains("V100S")) return nullptr;
  for (const ChipTraits& chip : chips_by_traits) {
    if (chip.major == device.major && chip.minor == device.minor && chip.sms == device.sms &&
        std::abs((device.memory_bytes / gibibyte / chip.memory_gib) - 1) < 0.05 &&
        device.name.contains(chip.word))
      return find_peaks(chip.name);
  }
  return nullptr;
}

Chip chip_from(const Peaks& peaks) {
  Chip chip{.name = std::string{peaks.name}, .sms = peaks.sms, .sheet = peaks.sheet};
  const double tensor_tflops = peaks.sheet.bf16_tflops;
  if (peaks.tensor_flops > 0) {
    chip.fp64_tflops = tensor_tflops * peaks.fp64_flops / peaks.tensor_flops;
    chip.fp32_tflops = tensor_tflops * peaks.fp32_flops / peaks.tensor_flops;
  }
  for (const PlainRates& rates : plain_rates) {
    if (!peaks.name.contains(rates.word)) continue;
    chip.fp64_tflops = rates.fp64_tflops;
    chip.fp32_tflops = rates.fp32_tflops;
    break;
  }
  if (peaks.has_bf16() && !peaks.name.contains("MI2") && !peaks.name.contains("MI35"))
    chip.tf32_tflops = tensor_tflops / 2;
  return chip;
}

Reading known_rate(double rate) { return rate > 0 ? Reading{rate} : Reading{Missing::NoKnownPeak}; }

}  // namespace

Reading Chip::peak_flops(Precision precision) const {
  const std::array tflops{0.0,
                          fp64_tflops,
                          fp32_tflops,
                          tf32_tflops,
                          sheet.bf16_tflops,
                          sheet.fp8_tflops,
                          sheet.int8_tops,
                          sheet.fp4_tflops};
  return known_rate(tflops.at(std::to_underlying(precision)) * 1e12);
}

Reading Chip::peak_bytes_per_s() const { return known_rate(sheet.dram_gb_per_s * 1e9); }

Chip chip_of(const Device& device, const ChipOptions& options) {
  const std::string_view name = options.name.empty() ? device.name : options.name;
  if (const auto own = options.own.find(name); own != options.own.end())
    return {.name = own->first, .sms = device.sms, .sheet = own->second};
  const Peaks* peaks = find_peaks(name);
  // A partition can have the whole chip's name.
  if (peaks != nullptr && options.name.empty() && device.sms > 0 && device.sms != peaks->sms) peaks = nullptr;
  const bool is_assumed = peaks == nullptr;
  if (is_assumed) peaks = peaks_by_traits(device);
  if (peaks == nullptr) return {.sms = device.sms};
  Chip chip = chip_from(*peaks);
  chip.is_assumed = is_assumed;
  return chip;
}

}  // namespace gpusol::profiling
