#pragma once

#include <deque>
#include <map>

#include "model/frame.hpp"

namespace gpusol {

/// What one node's GPUs have done lately. A single sample of a second would make a job that works in bursts
/// look idle or full by turns.
class RecentMeans {
 public:
  static constexpr std::chrono::seconds window{30};

  /// A GPU's mean begins again when its holders change.
  void add(const Frame& frame);

  /// The GPUs of the frame that was added last, with the means of their load and no other figure but their
  /// memory. What that frame lacks is missing.
  [[nodiscard]] std::vector<Gpu> gpus_of(const Frame& frame) const;

 private:
  static constexpr auto fields = std::to_array<Reading GpuReadings::*>(
      {&GpuReadings::busy_pct, &GpuReadings::compute_sol_pct, &GpuReadings::memory_sol_pct,
       &GpuReadings::sm_active_pct, &GpuReadings::tensor_pct, &GpuReadings::fp32_pct});

  struct Load {
    Time time;
    Seconds weight;
    std::array<Reading, fields.size()> values;
  };

  struct Loads {
    std::string holders;
    std::deque<Load> samples;
    Time seen_at;
  };

  void add(const Frame& frame, const Device& device, Seconds weight);
  void take_means(Device& device) const;

  std::map<std::string, Loads> devices_;
};

}  // namespace gpusol
