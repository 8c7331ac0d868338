#pragma once

#include <array>

#include "model/frame.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Follows one GPU of a log, and leaves out figures that its other figures or its past show to be wrong.
class SampleChecker {
 public:
  /// `elapsed` is the time since the GPU's sample before.
  void check(Gpu& gpu, Seconds elapsed, std::uint64_t line, ReadIssues& issues);

 private:
  [[nodiscard]] bool keeps_energy(GpuReadings& readings, Seconds elapsed);

  Seconds zeros_for_{};  ///< How long its counters have contradicted its busy time.
  Reading last_energy_j_;
  Seconds since_energy_{};
  double energy_jumps_j_ = 0;
};

/// Tells when the samples under one GPU's name come from several GPUs, whose memory takes turns.
class MixedGpuDetector {
 public:
  /// `step` is the time since the sample before, if the log has times.
  [[nodiscard]] bool is_mixed_after(const Gpu& gpu, std::optional<Seconds> step);

 private:
  static constexpr std::size_t window = 24, longest_turn = 8;

  [[nodiscard]] bool takes_turns() const;

  std::array<double, longest_turn + window> recent_{};  ///< Memory in use: before this window, and in it.
  std::size_t size_ = 0;
  std::size_t uneven_steps_ = 0;
  Seconds last_step_{};
};

}  // namespace gpusol
