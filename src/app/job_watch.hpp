#pragma once

#include <future>

#include "app/conclusion.hpp"
#include "model/json_writer.hpp"
#include "platform/bell.hpp"
#include "platform/child_job.hpp"
#include "platform/output.hpp"
#include "platform/stop.hpp"
#include "sources/job/job_feed.hpp"

namespace gpusol {

/// Takes the frames of a running job, in a thread of its own. Whatever that thread is stuck on, the
/// job's signals, output and exit go on.
class JobWatch {
 public:
  /// All three must outlive it. `recording` is null without --record.
  JobWatch(const Request& request, const Log& log, JobFeed& feed, Output* recording, int pid);

  /// Takes a last frame, and returns all that was seen. Null if the thread is stuck; then this
  /// object must never be destroyed.
  Conclusion* finish(const JobEnd& end);

 private:
  void watch();
  void keep(Frame& frame, const std::optional<JobEnd>& end);
  std::optional<JobEnd> known_end();

  const Request* request_;
  const Log* log_;
  JobFeed* feed_;
  Output* recording_;
  Job job_;
  Deadline started_at_ = steady_now();
  int pid_;
  Conclusion conclusion_;
  JsonWriter json_;
  Bell ended_;
  std::mutex mutex_;
  std::optional<JobEnd> end_;
  bool sampling_ = false;
  std::future<void> done_;
};

}  // namespace gpusol
