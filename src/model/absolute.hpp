#pragma once

#include <string_view>

#include "model/frame.hpp"

// Bytes and FLOPs a second, from the counters' shares and the peaks. docs/metrics.md has the method.
namespace gpusol {

struct FlopsEstimate {
  Reading tflops;
  std::string_view precision;  ///< What it assumes. Empty without an estimate.
};

/// From the floating-point pipe that does the most. No counter tells the tensor pipe's data type.
FlopsEstimate estimate_flops(const Device& gpu);

/// Sets the absolute figures. One that cannot be worked out stays as the source stated it.
void add_absolute_figures(Gpu& gpu);

}  // namespace gpusol
