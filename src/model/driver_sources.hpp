#pragma once

#include <array>

#include "model/frame.hpp"

namespace gpusol {

/// The names that the GPUs' drivers have among a frame's sources. "nvgpu" is a Jetson's.
inline constexpr auto driver_sources = std::to_array<std::string_view>({"nvml", "nvgpu", "amdgpu"});

/// Whether a driver was asked for the frame, with or without success.
inline bool has_driver_source(const Frame& frame) {
  return std::ranges::any_of(driver_sources,
                             [&](std::string_view name) { return find_source(frame, name) != nullptr; });
}

}  // namespace gpusol
