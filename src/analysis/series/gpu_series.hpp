#pragma once

#include <deque>
#include <map>
#include <set>

#include "analysis/series/downsampled_series.hpp"
#include "analysis/series/episodes.hpp"
#include "analysis/series/stages.hpp"

namespace gpusol {

/// One sample of the last minute, for the findings of the moment.
struct RecentSample {
  GpuSample sample;
  StageSigns signs;
};

/// A process that was on the GPU in the latest sample of this machine, so that a tool can attach to it.
struct RunningProcess {
  int pid;
  bool is_python;
};

/// What the rules know about one GPU, or one MIG slice.
struct GpuSeries {
  explicit GpuSeries(const Thresholds& limits) : hung{limits.hung_s}, idle_held{limits.idle_s} {}

  GpuSeries* successor = nullptr;  ///< For `next_in_usual_order`.
  std::string id, name, node;
  std::string card;   ///< The GPU's id, which for a slice is not its own.
  std::string label;  ///< "3", or "3/gi5".
  std::optional<int> index;
  bool is_amd = false;
  bool has_slices = false;  ///< Then they are judged, and not the card.

  DownsampledSeries<signal::charted_count> downsampled;
  std::map<std::string, StageSplitter, std::less<>> phases;  ///< By mark. The unmarked time has no name.
  Episodes hung, idle_held;
  std::deque<RecentSample> recent;

  Reading memory_total_bytes, least_free_bytes, power_limit_w, power_default_limit_w;
  bool read_fp32 = false, read_every_pipe = false;
  bool runs_server = false;
  std::set<std::string> workloads;  ///< The first few that held it.
  /// What the parts of one job on several nodes have in common. Empty if its first workload is no such part.
  std::string job_family;
  std::optional<RunningProcess> process;
  Seconds with_job{}, with_others{};  ///< In frames that have a job.

  Seconds with_unknown{};  ///< For how long a process without a name has been beside the job.
  Reading settled_memory;  ///< Where its use last moved to.
  Reading last_busy_pct;
  std::string holder;  ///< The workload that held it last.
};

/// How a frame is to be taken in.
struct SampleOptions {
  const Thresholds* limits;
  std::string_view phase;
  std::size_t max_cells;
  bool keeps_recent;
};

void add_sample(GpuSeries& series, const Frame& frame, const Gpu& gpu, const Device& device,
                const SampleOptions& options);

}  // namespace gpusol
