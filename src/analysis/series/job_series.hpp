#pragma once

#include <map>

#include "analysis/series/downsampled_series.hpp"
#include "model/frame.hpp"

namespace gpusol {

namespace signal {
enum Use : std::uint8_t { Cores, HostMemory, BytesRead, BytesWritten, BytesIn, BytesOut, UseCount };
enum Pace : std::uint8_t {
  StepTime,
  TokenRate,
  SampleRate,
  Latency,
  TorchAllocated,
  TorchReserved,
  PaceCount
};
}  // namespace signal

/// What a workload, or a whole host, used.
struct HostUseSeries {
  std::string node;
  std::string workload;  ///< Empty for the host.
  std::vector<std::string> gpus;
  DownsampledSeries<signal::UseCount> downsampled;
  SignalStats<signal::UseCount> stats;
  Reading cores_limit, memory_limit;
};

/// What one job said about its own progress, in words or with one of its bars.
struct ProgressSeries {
  ProgressScope scope = ProgressScope::Job;
  DownsampledSeries<signal::PaceCount> downsampled;
  SignalStats<signal::PaceCount> stats;  ///< Rates are weighted by the time of their steps.
  double steps = 0;
  Seconds step_time{}, paused{};
  Reading last_step;
  std::string bar;          ///< Empty if the steps are from no progress bar.
  ProgressReadings latest;  ///< With what holds for the whole job.

  [[nodiscard]] Reading step_time_s() const {
    return step_time > Seconds::zero() && steps > 0 ? step_time.count() / steps : Reading{};
  }

  [[nodiscard]] bool has_figures() const {
    return step_time_s() || stats.mean(signal::TokenRate) || stats.mean(signal::SampleRate) ||
           stats.mean(signal::Latency);
  }

  /// Without a time, it counts but is on no timeline.
  void add(std::optional<Time> time, const JobProgress& progress);
};

/// The time under one mark.
struct MarkedPhase {
  std::string name;  ///< Empty for the time without one.
  Seconds length{};
  std::size_t count = 0;
  std::vector<Span> spans;  ///< The first of them.
};

/// The phases that a job named, in the order of their first use.
class MarkLog {
 public:
  /// Further names all become "other".
  static constexpr std::size_t max_names = 32;

  void add(const Frame& frame);

  /// The name in force, as it is kept.
  [[nodiscard]] std::string_view current() const {
    return phases_.empty() ? std::string_view{} : phases_[current_].name;
  }

  /// Empty when the job made no mark.
  [[nodiscard]] std::vector<MarkedPhase> phases() const;

 private:
  void run_until(Time time);
  void begin(const std::string& name);

  std::vector<MarkedPhase> phases_;
  std::size_t current_ = 0;
  bool has_begun_ = true;  ///< No time has passed in the current one.
  Time reached_ = Time::min();
  std::optional<std::string> leader_;  ///< The node whose marks count.
};

}  // namespace gpusol
