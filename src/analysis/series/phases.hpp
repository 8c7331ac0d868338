#pragma once

#include "analysis/series/run_series.hpp"

namespace gpusol {

/// A part of the run, as a report shows it. Figures are means over the GPUs that worked.
struct Phase {
  std::string name;
  bool is_marked = false;
  bool is_main = false;  ///< The verdict is about this one.
  Seconds length{};
  double share_pct = 0;
  std::size_t count = 0;
  std::vector<Span> spans;  ///< The first of them.
  GpuStats stats;
};

/// The job's marks, or without any, the stages that show in the GPUs' activity.
std::vector<Phase> phases_of(const RunSeries& series);

/// The marks whose time is judged. A run without marks has only the main one, which has no name.
struct WorkPhases {
  std::string main;                 ///< Where the GPUs did the most.
  std::vector<std::string> others;  ///< With a fifth of the time or more.
};

WorkPhases work_phases(const RunSeries& series, std::span<const GpuSeries* const> gpus);

/// Whether the name says that the phase is not the job's work: start-up, a checkpoint, evaluation.
bool is_side_phase(std::string_view name);

Stages stages_of(const GpuSeries& gpu, std::string_view mark, const Thresholds& limits);

/// Of the last minute, without the jobs that have ended in it.
Stages recent_stages_of(const GpuSeries& gpu, const Thresholds& limits);

GpuStats all_of(const Stages& stages);

/// The main phase's steady state, pooled over the GPUs. Where none worked, all of the run.
GpuStats steady_state(const RunSeries& series);

/// Of all those GPUs together. One that never worked counts with what it drew at rest.
Reading steady_power_w(const RunSeries& series);

}  // namespace gpusol
