#pragma once

#include <map>

#include "model/catalogue.hpp"

namespace gpusol {

/// Adds up shares of time for each GPU and slice, so that nothing between two looks is lost.
class UtilizationTotals {
 public:
  struct Figure {
    std::string_view name;
    GpuField field;
  };
  static constexpr auto figures = std::to_array<Figure>({{"busy", &GpuReadings::busy_pct},
                                                         {"sm_active", &GpuReadings::sm_active_pct},
                                                         {"sol_compute", &GpuReadings::compute_sol_pct},
                                                         {"sol_memory", &GpuReadings::memory_sol_pct}});

  struct Totals {
    Seconds up{};
    /// For each figure: the seconds at 100% that it comes to, and those in which it was read.
    std::array<Seconds, figures.size()> used{}, measured{};
    std::map<std::string, double> xids;  ///< How often each was reported, by its number.
    Time last_seen;
  };

  /// Forgets the devices that the frame lacks.
  void add(const Frame& frame) {
    for (const Gpu& gpu : frame.gpus) {
      add(frame, gpu, gpu);
      for (const Slice& slice : gpu.slices) add(frame, gpu, slice);
    }
    for (const Event& event : frame.events) {
      if (event.type == "xid" && totals_.contains(event.gpu)) ++totals_[event.gpu].xids[event.name];
    }
    std::erase_if(totals_, [&](const auto& entry) { return entry.second.last_seen != frame.time; });
  }

  /// For a device of the last frame.
  [[nodiscard]] const Totals& totals(const Device& device) const { return totals_.at(device.id); }

 private:
  void add(const Frame& frame, const Gpu& gpu, const Device& device) {
    Totals& totals = totals_[device.id];
    totals.last_seen = frame.time;
    if (gpu.state == GpuState::Ok) totals.up += gpu.interval;
    for (std::size_t at = 0; at < figures.size(); ++at) {
      const Reading share = device.readings.*figures.at(at).field;
      if (!share) continue;
      totals.used.at(at) += gpu.interval * *share / 100;
      totals.measured.at(at) += gpu.interval;
    }
  }

  std::map<std::string, Totals> totals_;
};

}  // namespace gpusol
