#include "analysis/doctor/verification.hpp"

#include <algorithm>

#include "model/peaks.hpp"

namespace gpusol {

std::size_t Verification::trials() const {
  std::size_t count = 0;
  for (const auto& gpu : gpus) count += gpu.trials.size();
  return count;
}

std::size_t Verification::failures() const {
  std::size_t count = 0;
  for (const auto& gpu : gpus)
    count +=
        std::ranges::count_if(gpu.trials, [this](const Trial& trial) { return !trial.holds(tolerance); });
  return count;
}

std::optional<int> flops_per_clock(Work work, std::string_view gpu_name, int capability) {
  // An SM has 64 FP32 lanes up to A100, and 128 since.
  if (work == Work::Fp32) return capability <= 80 ? 128 : 256;
  // Cards of one chip differ in their tensor rate, so only the table can tell.
  const Peaks* peaks = find_peaks(gpu_name);
  if (work == Work::Copy || peaks == nullptr || peaks->tensor_flops == 0) return std::nullopt;
  return peaks->tensor_flops / 2 * static_cast<int>(100 / tensor_counter_ceiling_pct(gpu_name).value_or(100));
}

}  // namespace gpusol
