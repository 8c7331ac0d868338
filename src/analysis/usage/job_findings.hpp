#pragma once

#include <map>
#include <set>

#include "analysis/findings/finding.hpp"
#include "analysis/series/run_series.hpp"

namespace gpusol {

/// Judges each job by the report's rules, on its own GPUs and while it held them. A job that has ended keeps
/// only its main finding.
class JobFindings {
 public:
  /// A job that starts while this many GPUs are being followed is not judged.
  static constexpr std::size_t max_followed_gpus = 1024;

  explicit JobFindings(Thresholds limits) : limits_{std::move(limits)} {}

  void add(const Frame& frame);

  /// Call it once, after the last frame.
  void finish() { judge_until(Time::max()); }

  /// By the name that `name_job` gives. Null if it has none, or was not judged.
  [[nodiscard]] const Finding* main_finding(const std::string& job) const;

  [[nodiscard]] std::size_t skipped_count() const { return skipped_.size(); }

 private:
  struct Running {
    RunSeries series;
    std::set<std::string> gpus;
  };

  struct Judged {
    Seconds length{};
    std::optional<Finding> finding;
  };

  /// Judges the jobs that were last seen before that time.
  void judge_until(Time time);

  Thresholds limits_;
  std::map<std::string, Running> running_;
  std::map<std::string, Judged> judged_;
  std::set<std::string> skipped_;
  std::size_t followed_gpus_ = 0;
  Time swept_at_;
};

}  // namespace gpusol
