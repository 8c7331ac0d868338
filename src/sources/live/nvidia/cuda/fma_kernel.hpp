#pragma once

#include <string>

// A kernel that does nothing but FP32 multiply-adds. It is PTX, which every driver compiles itself.
namespace gpusol::nvidia {

/// Its parameters are a device pointer and a count of rounds.
inline constexpr const char* fma_kernel_name = "gpusol_fma";

/// For each thread. So many make the loop's own three instructions negligible.
inline constexpr int fmas_per_round = 512;

/// A second kernel in the same text. On SM 0, it stores that SM's count of cycles and the GPU's time in
/// nanoseconds at the device pointer that is its parameter.
inline constexpr const char* stamp_kernel_name = "gpusol_stamp";

std::string fma_kernel_ptx();

}  // namespace gpusol::nvidia
