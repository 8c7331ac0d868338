#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>

#include <array>

#include "../nvml/scenario.hpp"

// A double of CUPTI 12.6, the oldest with PM sampling. It complains of any call out of the documented order.
namespace cupti_double {

using nvml_double::Call;

/// What the double keeps in a counter data image: a header, and then the samples.
struct ImageHeader {
  std::uint64_t mark = 0;
  std::size_t room = 0, count = 0;
  bool decoded = false;
};
inline constexpr std::uint64_t image_mark = 0x636f756e74657273;

struct Sample {
  std::uint64_t start_ns = 0, end_ns = 0;
  std::size_t gpu = 0;
  std::size_t phase = 0;              ///< In the scenario's lists of values.
  bool garbage = false;               ///< A session's first.
  std::array<double, 3> simulated{};  ///< By pipe.
};

inline const Sample* sample_in(const std::uint8_t* image, std::size_t index) {
  const auto* header = reinterpret_cast<const ImageHeader*>(image);
  return header->mark == image_mark && index < header->count
             ? reinterpret_cast<const Sample*>(header + 1) + index
             : nullptr;
}

/// The scripted code; or an error for a struct whose size is not the one that 12.6 has.
inline CUptiResult admit(const Call& call, const auto* params, std::size_t size) {
  if (params->structSize != size || params->pPriv != nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  return static_cast<CUptiResult>(call.fault());
}

inline CUptiResult out_of_order(std::string_view what,
                                std::source_location caller = std::source_location::current()) {
  nvml_double::complain(what, caller);
  return CUPTI_ERROR_INVALID_OPERATION;
}

/// The first byte of a config image is its number of passes.
inline constexpr std::size_t config_size = 64;

}  // namespace cupti_double
