#pragma once

#include <unordered_map>

#include "analysis/health/health_monitor.hpp"
#include "analysis/series/gpu_series.hpp"
#include "analysis/series/job_series.hpp"
#include "analysis/series/lead_pace.hpp"
#include "analysis/series/server_series.hpp"

namespace gpusol {

/// A run over time, as the rules and the charts need it. It does not grow with the run.
class RunSeries {
 public:
  /// `keeps_recent` also keeps the last minute apart, for the findings of the moment.
  explicit RunSeries(Thresholds limits = {}, bool keeps_recent = false)
      : limits_{std::move(limits)}, keeps_recent_{keeps_recent} {}
  RunSeries(const RunSeries&) = delete;
  RunSeries(RunSeries&&) = default;
  RunSeries& operator=(const RunSeries&) = delete;
  RunSeries& operator=(RunSeries&&) = default;
  ~RunSeries() = default;

  void add(const Frame& frame);

  /// For progress from a log that was read apart from the frames.
  void add_pace(ProgressSeries pace) {
    const Key key{"", pace.bar};
    paces_[key] = std::move(pace);
  }

  /// For a GPU that was held and idle before the first frame, if it still is.
  void resume_idle(const std::string& gpu, Time since) {
    if (const auto found = gpus_.find(gpu); found != gpus_.end()) found->second.idle_held.reach_back(since);
  }

  [[nodiscard]] const Thresholds& limits() const { return limits_; }
  [[nodiscard]] const Span& span() const { return span_; }

  [[nodiscard]] bool has_several_nodes() const { return has_several_nodes_; }

  /// Null for an id that no frame had.
  [[nodiscard]] const GpuSeries* find(const std::string& id) const;

  /// The GPUs and slices to judge, by node and index: all where there is no job, or where the user chose
  /// them. Else they are those on which a process of the job was seen. If there are none, they are those that
  /// the job can see and that no other program is known to use.
  [[nodiscard]] std::vector<const GpuSeries*> subjects() const;

  /// Whether no process of the job was seen on any GPU.
  [[nodiscard]] bool job_gpus_are_assumed() const;

  /// Whether the figures of one of the subjects may be those of another job.
  [[nodiscard]] bool may_be_of_others(const GpuSeries& gpu) const;

  /// Null if there is none.
  [[nodiscard]] const Job* job_on(const std::string& node) const;

  [[nodiscard]] bool has_gpus() const { return !gpus_.empty(); }

  /// The job's part on each node, by node and workload.
  using Key = std::pair<std::string, std::string>;
  [[nodiscard]] const std::map<Key, Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::map<Key, ProgressSeries>& paces() const { return paces_; }
  [[nodiscard]] LeadPace pace_choice() const;
  /// The one that counts the job's steps. Null if there is none, or if that is in doubt.
  [[nodiscard]] const ProgressSeries* lead_pace() const;
  [[nodiscard]] const MarkLog& marks() const { return marks_; }
  [[nodiscard]] const HealthMonitor& health() const { return health_; }

  /// The job's on each node; without a job the workloads'; without those the hosts'.
  [[nodiscard]] std::vector<const HostUseSeries*> uses() const;

  /// With a job, only those on its GPUs. `only_current` keeps those of the last frame.
  [[nodiscard]] std::vector<const ServerSeries*> servers(bool only_current) const;
  [[nodiscard]] bool has_server(const Key& key) const { return servers_.contains(key); }

 private:
  GpuSeries& series_of(const Frame& frame, const Gpu& gpu, const Device& device);
  void add_uses(const Frame& frame);
  void add_servers(const Frame& frame);
  [[nodiscard]] std::size_t max_cells() const;

  Thresholds limits_;
  bool keeps_recent_;
  bool has_several_nodes_ = false;
  Span span_;
  Time last_frame_at_;
  Time uses_due_at_ = Time::min();
  std::unordered_map<std::string, GpuSeries> gpus_;
  GpuSeries* last_gpu_ = nullptr;
  std::map<Key, HostUseSeries> uses_;
  std::map<Key, ServerSeries> servers_;
  std::map<Key, Job> jobs_;
  std::map<Key, ProgressSeries> paces_;
  MarkLog marks_;
  HealthMonitor health_;
};

}  // namespace gpusol
