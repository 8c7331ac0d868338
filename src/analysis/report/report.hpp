#pragma once

#include "analysis/ceiling/server_ceiling.hpp"
#include "analysis/findings/finding.hpp"
#include "analysis/report/headline.hpp"
#include "analysis/report/run_summary.hpp"
#include "analysis/report/stated_job_size.hpp"
#include "analysis/series/phases.hpp"
#include "model/notices.hpp"

namespace gpusol {

struct Capture;

struct Throughput {
  Reading mean;
  std::string_view unit;  ///< "tokens/s", "samples/s" or "steps/s".
  bool per_gpu = false;   ///< The job printed it for each GPU.
};

struct JobFigures {
  std::string command;
  std::optional<int> exit_code, signal;
  std::vector<std::string> gpus, shared_gpus;
  Throughput throughput;
  Reading step_time_s, latency_s, last_step, pause_s;
  Reading steps;  ///< Those that were timed.
  Reading tokens_per_s, samples_per_s;
  ProgressScope scope = ProgressScope::Job;  ///< Whose work those two count.
  bool counts_some_nodes = false;  ///< They count only the nodes that were recorded, and there were more.
  std::string pace_problem;        ///< Why the steps that were seen give no step time.
  Reading joules_per_token, joules_per_sample;
  Reading cpu_cores, cpu_limit_cores, peak_memory_bytes;  ///< Summed over the nodes.
  Reading mfu_pct;
  bool mfu_lower_bound = false;  ///< Attention was left out, for lack of a sequence length.
};

/// A run's statistics, with all that is said about it. The views only lay it out.
struct Report {
  RunSummary summary;
  Notices notices;
  Headline headline;
  GpuStats steady;  ///< Pooled over the GPUs.

  Reading peak_memory_bytes;  ///< Of the fullest GPU.
  Reading memory_left_bytes;  ///< The least that was free on that GPU.
  Reading memory_total_bytes;
  std::vector<Phase> phases;
  Diagnosis diagnosis;
  std::vector<Fault> faults;  ///< With a job, not those of other GPUs.
  std::optional<JobFigures> job;
  std::vector<ServerCeiling> ceilings;  ///< In the order of the series' servers.
  Reading energy_j;
  double gpu_s = 0;  ///< The time of all that was judged together, in which each slice counts as a GPU.
  LedgerSum usage;   ///< Of the same GPUs.
  Prices prices;
  std::shared_ptr<const Capture> capture;  ///< Null unless the job was traced or its stacks were sampled.

  /// For a GPU-hour, as a mean over the run's GPUs.
  [[nodiscard]] Reading price() const {
    const auto cost = usage.cost();
    return cost ? cost->installed() / usage.hours.installed() : prices.usual;
  }

  /// The ledger's GPU-hours for that part of `gpu_s`.
  [[nodiscard]] Reading hours_of(Reading gpu_seconds) const {
    return gpu_seconds.times(gpu_s > 0 ? std::min(1.0 / 3600, usage.hours.installed() / gpu_s) : 0);
  }

  [[nodiscard]] Reading cost_of(Reading gpu_seconds) const {
    return gpu_seconds ? price().times(*hours_of(gpu_seconds)) : Reading{};
  }

  [[nodiscard]] Reading share_pct(Reading gpu_seconds) const {
    return gpu_seconds ? std::min(100.0, 100 * *gpu_seconds / gpu_s) : Reading{};
  }

  /// The sum over the findings, which is no more than all the time.
  [[nodiscard]] double lost_s() const;
};

struct ReportOptions {
  Prices price;
  std::optional<ModelShape> model;  ///< For the MFU of training.
  Reading sequence_length;
  StatedJobSize size;
};

/// Judges a run after its last frame. `notices` are those of its source, and get the report's own added.
Report make_report(RunSummary summary, Notices notices, const ReportOptions& options);

/// "GPU 0, 3", with the node where there are several. Past a few, only their count.
std::string name_gpus(const RunSeries& series, std::span<const std::string> ids);

}  // namespace gpusol
