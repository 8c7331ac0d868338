#include "model/absolute.hpp"

#include <algorithm>

#include "model/peaks.hpp"

namespace gpusol {

FlopsEstimate estimate_flops(const Device& gpu) {
  const GpuReadings& readings = gpu.readings;
  // Without the tensor pipe, nearly all of a modern job's arithmetic would go uncounted.
  if (!readings.tensor_pct) return {.tflops = readings.tensor_pct};
  if (!readings.fp32_pct && *readings.tensor_pct < 1) return {.tflops = readings.fp32_pct};
  if (readings.fp16_pct.value_or(0) > std::max({*readings.tensor_pct, readings.fp32_pct.value_or(0), 1.0}))
    return {.tflops = Missing::NoKnownPeak};
  if (!readings.sm_clock_mhz) return {.tflops = readings.sm_clock_mhz};
  const Peaks* peaks = find_peaks(gpu.name);
  const auto ceiling_pct = tensor_counter_ceiling_pct(gpu.name);
  if (peaks == nullptr || peaks->tensor_flops == 0 || (!ceiling_pct && *readings.tensor_pct >= 1))
    return {.tflops = Missing::NoKnownPeak};

  const auto of_pipe = [&](Reading share_pct, int flops, std::string_view precision) {
    return FlopsEstimate{share_pct.times(*readings.sm_clock_mhz * peaks->sms * flops / 1e8), precision};
  };
  auto best = of_pipe(readings.tensor_pct.times(100 / ceiling_pct.value_or(100)), peaks->tensor_flops,
                      peaks->has_bf16() ? "bf16" : "fp16");
  for (const auto& other : {of_pipe(readings.fp32_pct, peaks->fp32_flops, "fp32"),
                            of_pipe(readings.fp64_pct, peaks->fp64_flops, "fp64")}) {
    if (other.tflops.value_or(0) > *best.tflops) best = other;
  }
  return best;
}

void add_absolute_figures(Gpu& gpu) {
  GpuReadings& readings = gpu.readings;
  readings.estimated_tflops = estimate_flops(gpu).tflops.or_else(readings.estimated_tflops);
  Reading traffic = readings.dram_pct;
  if (traffic) {
    Reading& peak = readings.dram_peak_bytes_per_s;
    if (const Peaks* peaks = peak ? nullptr : find_peaks(gpu.name)) peak = peaks->sheet.dram_gb_per_s * 1e9;
    traffic = peak ? traffic.times(*peak / 100) : Missing::NoKnownPeak;
  }
  readings.dram_bytes_per_s = traffic.or_else(readings.dram_bytes_per_s);
}

}  // namespace gpusol
