#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "model/frame.hpp"
#include "model/rollup.hpp"

namespace gpusol {

/// What a job says once: about one step, or the mean of several.
struct StepReport {
  Reading step;
  double steps = 1;
  Reading step_time_s, tokens_per_s, samples_per_s, latency_s;
  ProgressScope scope = ProgressScope::Job;
  bool times_one_step = false;
  Seconds pause{};  ///< In place of all else, for steps that are left out.
  std::string bar;  ///< The progress bar that it is from, if any.
};

/// Called with the date in the line, if it has one.
using StepSink = std::function<void(const StepReport&, std::optional<Time>)>;

/// What holds for the whole job, over all its nodes.
struct JobSize {
  Reading samples_per_step, tokens_per_step, ranks, nodes;

  /// Fills the readings that `readings` lacks.
  void add_to(ProgressReadings& readings) const;
};

/// Keeps rare, long steps out of the means. They are evaluation or a checkpoint; long steps that
/// come often are the job's true pace, and stay.
class PauseFilter {
 public:
  StepReport pass(StepReport report);

 private:
  std::deque<double> recent_s_;
  std::size_t since_long_ = 1000;
};

/// Sums the reports of one frame. They must be of one bar, or of none.
class ProgressSum {
 public:
  void add(const StepReport& report);

  /// What was added since the last call, if anything was.
  std::optional<JobProgress> take();

  [[nodiscard]] Seconds time() const { return time_; }

 private:
  std::optional<ProgressScope> scope_;
  std::string bar_;
  Reading step_;
  double steps_ = 0;
  Seconds time_{}, pause_{};
  Rollup tokens_, samples_, latency_;
};

}  // namespace gpusol
