#pragma once

#include "model/peaks.hpp"
#include "model/profile/trace.hpp"

namespace gpusol::profiling {

enum class Precision : std::uint8_t { Unknown, Fp64, Fp32, Tf32, Half, Fp8, Int8, Fp4 };

struct ChipOptions {
  std::string name;  ///< A name of the table or of `own`, in place of what the trace says.
  OwnGpus own;
};

/// The peaks that a trace's operators are held against. A rate of 0 is not known.
struct Chip {
  std::string name;         ///< Of the table's row. Empty if none fits.
  bool is_assumed = false;  ///< The row was chosen by the chip's properties, not by its name.
  int sms = 0;
  Datasheet sheet;
  double fp64_tflops = 0, fp32_tflops = 0, tf32_tflops = 0;

  [[nodiscard]] Reading peak_flops(Precision precision) const;
  [[nodiscard]] Reading peak_bytes_per_s() const;
};

Chip chip_of(const Device& device, const ChipOptions& options);

}  // namespace gpusol::profiling
