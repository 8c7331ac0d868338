#pragma once

#include <mutex>
#include <thread>

#include "analysis/capture/capture.hpp"
#include "commands/common/stack_watch.hpp"
#include "commands/run/run_request.hpp"
#include "os/log.hpp"
#include "os/process/child_job.hpp"
#include "os/wakeup.hpp"
#include "sources/live/capture/tracer.hpp"
#include "sources/live/job/job_feed.hpp"

namespace gpusol {

/// What --profile adds to `run`: it has the job traced once, and its stacks sampled. A thread of its own
/// waits for the profilers. Nothing that goes wrong here stops the job.
class JobCapture {
 public:
  /// Gives the launch what the profiler needs. Its arguments, but for the launch, must outlive it.
  JobCapture(const RunRequest& request, const Log& log, JobFeed& feed, ChildJob::Launch& launch);
  JobCapture(const JobCapture&) = delete;
  JobCapture& operator=(const JobCapture&) = delete;
  ~JobCapture() { end_thread(); }

  void start(int pid);

  /// These two are for the thread that takes the frames. It calls the first before each.
  bool needs_counters_released();
  /// Marks the frame if the job was traced in it. `gpus` are the job's.
  void observe(Frame& frame, std::span<const std::string> gpus);

  /// Call it once the job has ended and its last frame is taken. It reads the trace.
  Capture finish();

 private:
  void follow(int pid, const std::stop_token& stop);
  void end_thread();
  bool has_unexplained_waits();
  JobSigns read_signs();
  void take_state(Tracer::State state);
  void pause_agent() const;
  void end_stack_watch();

  const RunRequest* request_;
  JobFeed* feed_;
  Profiler profiler_;
  Result<std::unique_ptr<Tracer>> tracer_;
  Wakeup ended_;
  Deadline started_at_ = steady_now();

  std::mutex mutex_;
  ActivityLog activity_;
  Tracer::State state_ = Tracer::State::Waiting;
  bool was_traced_ = false;  ///< Since the last frame.
  bool has_no_gpu_ = false;
  int frames_until_free_ = 0;  ///< Until PM sampling has let go of the counters.

  // Only the thread uses these, until it has ended.
  std::optional<StackWatch> stack_watch_;
  std::optional<StackSummary> stacks_;
  bool is_after_trace_ = false;  ///< The latest watch began then, and so after any start-up.
  Deadline asked_at_;            ///< For the counters.
  std::jthread thread_;
};

}  // namespace gpusol
