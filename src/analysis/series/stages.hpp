#pragma once

#include <vector>

#include "analysis/series/signals.hpp"

namespace gpusol {

/// The parts of a run that can be told without marks.
enum class Stage : std::uint8_t { StartUp, Steady, Pause, Idle, End };
inline constexpr auto stage_names =
    std::to_array<std::string_view>({"start-up", "steady", "pause", "idle", "end"});

/// All the time that one GPU spent in one stage.
struct StageTotals {
  static constexpr std::size_t max_spans = 200;

  GpuStats stats;
  std::size_t count = 0;
  std::vector<Span> spans;  ///< The first of them.

  void add(const GpuStats& stretch);
};

struct Stages {
  std::array<StageTotals, stage_names.size()> parts;
  std::size_t gaps = 0;  ///< Idle stretches within the steady state.

  StageTotals& operator[](Stage stage) { return parts.at(static_cast<std::size_t>(stage)); }
  const StageTotals& operator[](Stage stage) const { return parts.at(static_cast<std::size_t>(stage)); }
};

/// Sorts one GPU's samples into stages as they come, so that the result does not depend on the
/// run's length. Each idle stretch is judged when it ends. docs/findings.md has the method.
class StageSplitter {
 public:
  void add(const GpuSample& sample, Reading busy, const Thresholds& limits);

  /// With the stretch that is still open.
  [[nodiscard]] Stages result(const Thresholds& limits) const;

 private:
  void end_idleness(const Thresholds& limits);
  [[nodiscard]] bool was_warm_up(const Thresholds& limits) const;
  [[nodiscard]] bool is_pause() const;

  Stages stages_;
  GpuStats idle_;
  Seconds last_work_{};  ///< Since the last idle stretch.
  std::size_t idle_stretches_ = 0;
  Seconds idle_time_{};
};

}  // namespace gpusol
