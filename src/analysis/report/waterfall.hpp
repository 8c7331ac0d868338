#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "model/frame.hpp"

namespace gpusol {

/// Where the peak went. Steps that cannot be told apart are missing, and their sum is `unknown_pct`,
/// so the steps with a value add up to 100. docs/metrics.md has the method.
struct Waterfall {
  Reading idle_pct, unfilled_pct, waiting_pct, clock_pct, delivered_pct;
  Reading unknown_pct = 100.0;
};

struct WaterfallStep {
  std::string_view key;
  Reading Waterfall::* field;
};

inline constexpr auto waterfall_steps = std::to_array<WaterfallStep>({
    {"idle_pct", &Waterfall::idle_pct},
    {"unfilled_pct", &Waterfall::unfilled_pct},
    {"waiting_pct", &Waterfall::waiting_pct},
    {"clock_pct", &Waterfall::clock_pct},
    {"delivered_pct", &Waterfall::delivered_pct},
    {"unknown_pct", &Waterfall::unknown_pct},
});

/// Nothing when neither busy time, SM activity nor Compute SOL was read.
std::optional<Waterfall> waterfall_of(const GpuReadings& readings, std::string_view gpu_name = {});

/// The mean of waterfalls, by time. Where one sample lacks a step that others have, that sample's
/// share stays under `unknown_pct`.
class WaterfallMean {
 public:
  void add(const Waterfall& waterfall, Seconds weight);
  [[nodiscard]] Waterfall result() const;

 private:
  std::array<std::optional<double>, waterfall_steps.size()> sums_;
  Seconds covered_{};
};

}  // namespace gpusol
