#pragma once

#include <future>

#include "analysis/report/run_summary.hpp"
#include "base/json_writer.hpp"
#include "commands/run/run_request.hpp"
#include "os/fs/output.hpp"
#include "os/log.hpp"
#include "os/process/child_job.hpp"
#include "os/stop.hpp"
#include "os/wakeup.hpp"
#include "sources/live/job/job_feed.hpp"
#include "sources/live/job/memory_failure.hpp"

namespace gpusol {

class JobCapture;

/// Takes the frames of a running job, in a thread of its own. Whatever that thread is stuck on, the
/// job's signals, output and exit go on.
class JobSampler {
 public:
  /// Its arguments must outlive it. `recording` is null without --record, and `capture` without --profile.
  JobSampler(const RunRequest& request, const Log& log, JobFeed& feed, MemoryFailureWatch& memory_watch,
             Output* recording, int pid, JobCapture* capture = nullptr);

  /// Takes a last frame, and returns all that was seen. Null if the thread is stuck; then this
  /// object must never be destroyed.
  RunSummary* finish(const JobEnd& end);

 private:
  void watch();
  void remember_for_job(const Frame& frame);
  void add_frame(Frame& frame, const std::optional<JobEnd>& end);
  std::optional<JobEnd> known_end();

  const RunRequest* request_;
  const Log* log_;
  JobFeed* feed_;
  MemoryFailureWatch* memory_watch_;
  Output* recording_;
  JobCapture* capture_;
  Job job_;
  Deadline started_at_ = steady_now();
  int pid_;
  RunSummary summary_;
  std::vector<std::string> job_gpus_;
  Deadline job_gpus_due_at_;
  JsonWriter json_;
  Wakeup ended_;
  std::mutex mutex_;
  std::optional<JobEnd> end_;
  bool sampling_ = false;
  std::future<void> done_;
};

}  // namespace gpusol
