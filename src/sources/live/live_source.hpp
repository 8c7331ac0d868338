#pragma once

#include <memory>

#include "os/periodic_timer.hpp"
#include "sources/agent/borrowed_counters.hpp"
#include "sources/live/host/allocations.hpp"
#include "sources/live/host/host_meter.hpp"
#include "sources/live/host/workload_tracker.hpp"
#include "sources/live/job/job_launch.hpp"
#include "sources/live/machine_gpus.hpp"
#include "sources/live/serving/serving_source.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// This machine, one frame for each interval, until a stop is asked for. A source that fails costs
/// only its own figures, so the only errors are in the options.
class LiveSource final : public FrameSource {
 public:
  /// Takes the baseline that the first frame's rates start from.
  static Result<std::unique_ptr<LiveSource>> open(LiveOptions options);

  explicit LiveSource(const LiveOptions& options);

  Result<bool> next(Frame& frame) override;

  /// The two halves of `next`. The wait ends early once `wake` can be read, but leaves the frame
  /// long enough to mean something. `take` is false after a stop was asked for.
  void wait_until_due(int wake) const;
  bool take(Frame& frame);

  /// While it is released, NVIDIA's GPUs have no readings, and can be reset.
  void release_driver(bool is_released) { gpus_.release_driver(is_released); }

  /// While it is released, PM sampling leaves the counters to a profiler. That takes two frames.
  void release_sampling(bool is_released) { gpus_.release_sampling(is_released); }

 private:
  void sample(Frame& frame, Seconds timeout);

  Seconds interval_;
  Roots roots_;
  std::string node_;
  MachineGpus gpus_;
  HostMeter host_;
  WorkloadTracker workloads_;
  Allocations allocations_{roots_};
  ServingSource serving_;
  std::optional<BorrowedCounters> borrowed_;
  bool reads_driver_ = true;
  Seconds server_timeout_;
  bool awaits_silent_servers_;
  Seconds first_timeout_;
  std::vector<Port> ports_;
  PeriodicTimer ports_due_;
  std::vector<Event> early_events_;  ///< Of the baseline, for the first frame.
  Deadline sampled_at_, tracked_at_, due_at_;
  bool first_frame_ = true;
  std::optional<Job> job_;
  std::optional<JobLaunch> job_launch_;
};

}  // namespace gpusol
