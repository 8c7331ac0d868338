#pragma once

#include <deque>
#include <map>

#include "analysis/series/signal_stats.hpp"
#include "model/frame.hpp"

namespace gpusol {

/// When a job's GPUs worked in the last two minutes, to time a trace by and to hold stacks against.
class ActivityLog {
 public:
  struct Moment {
    Span span;
    bool is_traced = false;
    std::map<std::string, double> idle;  ///< The share of the time, from 0 to 1, for each GPU that was read.

    /// Of that GPU, or for an empty id the mean over all.
    [[nodiscard]] Reading idle_share(const std::string& gpu) const;
  };

  /// `gpus` are the ids of the job's GPUs and slices.
  void add(const Frame& frame, std::span<const std::string> gpus);

  /// Whether the GPUs have worked for 2 s since their memory stopped growing, as it does while a model loads.
  [[nodiscard]] bool is_steady() const;

  /// Whether the GPUs have worked in the last 3 s, but were idle for much of that time.
  [[nodiscard]] bool has_waits() const;

  [[nodiscard]] const std::deque<Moment>& moments() const { return moments_; }

  /// The GPU of each process that was seen on one of the job's.
  [[nodiscard]] const std::map<int, std::string>& gpus_by_pid() const { return gpus_by_pid_; }

 private:
  std::deque<Moment> moments_;
  std::map<int, std::string> gpus_by_pid_;
  double most_memory_bytes_ = 0;
  Span settled_work_;
  std::size_t settled_samples_ = 0;
  Seconds all_work_{};
};

/// Whether one of gpusol's profilers slowed the job in that frame.
bool is_traced(const Frame& frame);

}  // namespace gpusol
