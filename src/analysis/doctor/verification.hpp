#pragma once

#include <string>
#include <vector>

#include "model/known_load.hpp"

// What `verify` found: each route's reading of each known load, beside the figure from arithmetic.
namespace gpusol {

/// Means over the time in which one load ran under one route.
struct Trial {
  const KnownLoad* load = nullptr;
  SolSource route = SolSource::None;
  Reading busy_pct, reading_pct, arithmetic_pct;
  Reading work_per_s;          ///< FLOPs or bytes.
  Reading sm_clock_mhz;        ///< As the driver gave it.
  Reading measured_clock_mhz;  ///< As the GPU counted it. The arithmetic goes by this.

  [[nodiscard]] Reading difference() const { return reading_pct - arithmetic_pct; }

  /// A route that gave no reading of a counter that it has fails too.
  [[nodiscard]] bool holds(double tolerance) const {
    return difference() && std::abs(*difference()) <= tolerance;
  }
};

struct Unchecked {
  std::string what;
  std::string why;
};

struct GpuVerification {
  std::string id, name;
  std::optional<int> index;
  std::vector<Trial> trials;
  std::vector<Unchecked> unchecked;
};

struct Verification {
  double tolerance = 0;  ///< In points.
  std::vector<GpuVerification> gpus;

  [[nodiscard]] std::size_t trials() const;
  [[nodiscard]] std::size_t failures() const;
};

/// The FLOPs per clock and SM at which the counter of a load's pipe shows 100%, or nothing for a copy or an
/// unknown peak. `capability` is 90 for compute capability 9.0.
std::optional<int> flops_per_clock(Work work, std::string_view gpu_name, int capability);

}  // namespace gpusol
