#pragma once

#include <array>
#include <cmath>
#include <span>

// The sizes in which hardware comes. A target between two of them could not be bought.
namespace gpusol::planning {

/// In GiB. The driver leaves a workload up to 7% less.
inline constexpr auto gpu_memory_sizes = std::to_array<double>({16, 24, 32, 40, 48, 80, 96, 141, 192, 288});
inline constexpr double usable_gpu_memory_share = 0.93;

/// Links of 1 to 3,200 Gb/s, in MB/s.
inline constexpr auto link_sizes =
    std::to_array<double>({125, 1250, 3125, 6250, 12'500, 25'000, 50'000, 100'000, 200'000, 400'000});

/// A machine's cores, and its memory in GiB.
inline constexpr auto machine_sizes = std::to_array<double>(
    {2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096});

/// The smallest size that meets the need. Above the largest, it takes several of those.
constexpr double sold_size(std::span<const double> sizes, double need) {
  for (const double size : sizes) {
    if (size >= need * (1 - 1e-6)) return size;
  }
  return sizes.back() * std::ceil(need / sizes.back());
}

}  // namespace gpusol::planning
