#pragma once

#include <fmt/format.h>

#include <expected>
#include <optional>

#include "analysis/ceiling/server_ceiling.hpp"
#include "analysis/findings/finding.hpp"
#include "model/figures.hpp"

// Each rule is a pure function, in a file of its own. It keeps "cannot tell" apart from "nothing wrong".
namespace gpusol::rules {

/// A finding, nothing, or why the rule cannot tell.
using Verdict = std::expected<std::optional<Finding>, std::string>;

inline constexpr auto clear = std::nullopt;
inline std::unexpected<std::string> cannot_tell(std::string reason) {
  return std::unexpected{std::move(reason)};
}

/// One GPU's steady state in one phase.
struct LoadInput {
  const GpuSeries& gpu;
  const GpuStats& stats;
  std::size_t gaps;
  const Thresholds& limits;
  bool has_peers;              ///< Other GPUs are at work in the same run.
  bool idleness_is_explained;  ///< By a straggler.
  bool is_of_moment;           ///< The stats are of the last minute.

  /// Missing too when the signal was read for under half the time.
  [[nodiscard]] Reading mean(signal::Gpu signal) const {
    return stats.signals.at(signal).covered() * 2 >= stats.covered ? stats.mean(signal) : Reading{};
  }

  /// Where busy time was not read, all of the time counts as busy, which understates what the kernels attain.
  [[nodiscard]] bool knows_busy() const { return activity_signal(stats) == signal::Busy; }
  [[nodiscard]] double busy() const { return stats.mean(signal::Busy).value_or(100); }
  [[nodiscard]] bool works() const {
    return knows_busy() ? busy() >= limits.working_busy_pct : !waits_in_gaps();
  }

  /// Whether idle stretches recur, and take much of the time.
  [[nodiscard]] bool waits_in_gaps() const {
    return gaps >= 3 && stats.mean(signal::Gap).value_or(0) >= limits.gap_share_pct;
  }

  /// "60% of its peak", or where the GPU is often idle, that figure with the one that the kernels attain.
  [[nodiscard]] std::string share_of_peak(signal::Gpu signal) const;

  /// As a share of busy time, so that idleness is blamed once.
  [[nodiscard]] Reading of_busy(signal::Gpu signal) const {
    return mean(signal).times(100 / std::max(busy(), 1.0));
  }

  /// How near the busier of arithmetic and memory comes to what good jobs attain, from 0 to 1.
  [[nodiscard]] double attained() const;

  /// The busy time that an attainable rate would save.
  [[nodiscard]] double shortfall_s() const { return stats.covered.count() * busy() / 100 * (1 - attained()); }

  /// Whether heat or the power brake held the clock back for a tenth of the work or more.
  [[nodiscard]] bool runs_hot() const { return stats.mean(signal::Hot).value_or(0) >= 10; }

  /// A job this near to attainable gets no warning.
  [[nodiscard]] Severity severity_of_shortfall() const {
    return attained() >= 0.8 ? Severity::Info : Severity::Warning;
  }

  /// Busy time, SM activity and both SOLs.
  [[nodiscard]] std::vector<Evidence> evidence(std::initializer_list<Evidence> more = {}) const;
};

/// The start of an advice, which stays only where the whole account supports it.
inline constexpr std::string_view nothing_to_fix = "Nothing to fix. ";

// What bounds a steady load. The first that holds is the answer.
Verdict memory_bound(const LoadInput& load);
Verdict compute_bound(const LoadInput& load);
Verdict communication_bound(const LoadInput& load);
Verdict underfilled(const LoadInput& load);
Verdict latency_bound(const LoadInput& load);
Verdict busy_but_underused(const LoadInput& load);

// What can hold beside that.
Verdict input_bound(const LoadInput& load);
Verdict no_tensor_cores(const LoadInput& load);
Verdict throttled(const LoadInput& load);
Verdict memory_near_full(const LoadInput& load);

/// One inference server's load.
struct ServerInput {
  const Server& server;
  const ServerLoad& load;
  const ServerCeiling& ceiling;
  const Thresholds& limits;

  /// Its requests, its cache and its rate.
  [[nodiscard]] std::vector<Evidence> evidence(std::initializer_list<Evidence> more) const;
};

// Why a server does not do more. The first that holds is the answer.
Verdict kv_cache_bound(const ServerInput& serving);
Verdict batch_limited(const ServerInput& serving);
Verdict underloaded_server(const ServerInput& serving);

/// What the rules that look at all of a run get.
struct RunInput {
  const RunSeries& series;
  bool only_ongoing;  ///< For the findings of the moment.

  [[nodiscard]] std::vector<Span> of(const Episodes& episodes) const;
};

Verdict hung(const RunInput& run, const GpuSeries& gpu);
Verdict idle_allocated(const RunInput& run, const GpuSeries& gpu);

Verdict gpu_memory_leak(const RunInput& run, const GpuSeries& gpu);

/// A verdict on each workload's host memory, and on the tensors of each job that counts them.
std::vector<Verdict> workload_memory_leaks(const RunInput& run, std::span<const GpuSeries* const> gpus);

/// How the job ended, if it failed.
std::vector<Verdict> job_failure(const RunInput& run, std::span<const GpuSeries* const> gpus);

/// One GPU's pauses of one kind.
struct PauseInput {
  const GpuStats& pauses;
  std::size_t count;
  Seconds work;           ///< The steady state beside them.
  std::string_view mark;  ///< Their name, if the job gave one.
  const Thresholds& limits;
  bool are_restarts = false;  ///< The job freed the GPU's memory in them.
};

Verdict recurring_pauses(const PauseInput& input);

/// Which figures of a GPU the straggler of its job explains.
struct ExplainedByStraggler {
  bool idleness = false;
  bool kernels = false;  ///< The counters are low because much of the busy time is spent spinning.
};

using StragglingJobs = std::map<const GpuSeries*, ExplainedByStraggler>;

/// `steady` is each GPU's steady state, in the order of `gpus`. The findings name their GPUs.
std::vector<Finding> stragglers(const RunSeries& series, std::span<const GpuSeries* const> gpus,
                                std::span<const Span> steady, StragglingJobs& jobs);

}  // namespace gpusol::rules
