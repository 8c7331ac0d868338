#pragma once

#include <memory>

#include "app/machine_gpus.hpp"
#include "platform/seldom.hpp"
#include "sources/agent/loan.hpp"
#include "sources/host/host_meter.hpp"
#include "sources/host/workload_tracker.hpp"
#include "sources/serving/serving_source.hpp"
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

 private:
  void sample(Frame& frame, Seconds patience);

  Seconds interval_;
  Roots roots_;
  std::string node_;
  MachineGpus gpus_;
  HostMeter host_;
  WorkloadTracker workloads_;
  ServingSource serving_;
  std::optional<AgentLoan> loan_;
  bool reads_driver_ = true;
  Seconds server_patience_;
  bool awaits_silent_servers_;
  Seconds first_patience_;
  std::vector<Port> ports_;
  Seldom ports_due_;
  std::vector<Event> early_events_;  ///< Of the baseline, for the first frame.
  Deadline sampled_at_, tracked_at_, due_at_;
  bool first_frame_ = true;
  std::optional<Job> job_;
};

}  // namespace gpusol
