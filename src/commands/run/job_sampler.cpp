#include "commands/run/job_sampler.hpp"

#include <fmt/ranges.h>

#include "commands/run/job_capture.hpp"
#include "os/machine.hpp"
#include "sources/live/host/secrets.hpp"
#include "sources/live/job/job_launch.hpp"
#include "sources/live/live_source.hpp"
#include "sources/selector.hpp"
#include "views/json/frame.hpp"

namespace gpusol {
namespace {

std::string as_in_proc(const std::vector<std::string>& arguments) {
  return fmt::to_string(fmt::join(arguments, std::string_view{"\0", 1}));
}

}  // namespace

using namespace std::chrono_literals;

JobSampler::JobSampler(const RunRequest& request, const Log& log, JobFeed& feed,
                       MemoryFailureWatch& memory_watch, Output* recording, int pid, JobCapture* capture)
    : request_{&request},
      log_{&log},
      feed_{&feed},
      memory_watch_{&memory_watch},
      recording_{recording},
      capture_{capture},
      job_{.workload = tree_id(pid),
           .command = masked_command(as_in_proc(request.command)),
           .shell_command = shell_command_of(as_in_proc(request.command)),
           .gpus_chosen = !request.selection.devices.empty()},
      pid_{pid},
      summary_{request.analysis.thresholds},
      done_{std::async(std::launch::async, &JobSampler::watch, this)} {}

std::optional<JobEnd> JobSampler::known_end() {
  const std::scoped_lock lock{mutex_};
  return end_;
}

void JobSampler::remember_for_job(const Frame& frame) {
  // Working out the job's GPUs can take a look at the whole run.
  if (job_gpus_.empty() || steady_now() >= job_gpus_due_at_) {
    job_gpus_due_at_ = steady_now() + 1s;
    job_gpus_.clear();
    for (const GpuSeries* gpu : summary_.series().subjects()) job_gpus_.push_back(gpu->id);
  }
  feed_->remember(frame, job_gpus_);
}

void JobSampler::add_frame(Frame& frame, const std::optional<JobEnd>& end) {
  if (frame.job && !frame.gpus.empty()) job_.visible_gpus = std::move(frame.job->visible_gpus);
  Job& job = frame.job.emplace(job_);
  memory_watch_->keep_up();
  if (end) {
    job.exit_code = end->exit_code;
    job.signal = end->signal;
    if (end->exit_code != 0) job.out_of_memory = memory_watch_->verdict();
  }
  feed_->fill(frame, end.has_value());
  if (capture_ != nullptr) capture_->observe(frame, job_gpus_);
  summary_.add(frame);
  remember_for_job(frame);
  if (recording_ == nullptr) return;
  drop_arguments_of_others(frame);
  auto written = recording_->write(recorded_frame_json(json_, frame));
  if (written && end) written = recording_->finish();
  if (written) return;
  recording_ = nullptr;
  log_->write(LogLevel::Warning, written.error() + (end ? "" : ". The job goes on, unrecorded"));
}

void JobSampler::watch() {
  if (recording_ != nullptr)
    recording_->outlast_full_disk(
        [this](const std::string& problem) { log_->write(LogLevel::Warning, problem); });
  LiveOptions options = request_->live;
  options.job_pid = pid_;
  const auto source = LiveSource::open(options);
  if (!source) log_->write(LogLevel::Warning, source.error() + ". The job goes on, unwatched");
  Selector selector{request_->selection};
  bool devices_checked = false;
  Frame frame;
  while (source) {
    (*source)->wait_until_due(ended_.fd());
    // The end is looked at first, so that the last frame holds all that the job did.
    const auto end = known_end();
    if (capture_ != nullptr) (*source)->release_sampling(capture_->needs_counters_released());
    if (!(*source)->take(frame)) break;
    selector.keep(frame);
    if (const auto checked = selector.check_devices(); !checked && !std::exchange(devices_checked, true))
      log_->write(LogLevel::Warning, checked.error());
    add_frame(frame, end);
    if (end) return;
    const std::scoped_lock lock{mutex_};
    sampling_ = true;
  }
  // The job was over before the first frame, or cannot be watched.
  ended_.wait();
  const Time now = wall_clock_now();
  frame = {.time = now,
           .interval = summary_.empty() ? Seconds{steady_now() - started_at_} : now - summary_.to(),
           .node = host_name()};
  add_frame(frame, known_end());
}

RunSummary* JobSampler::finish(const JobEnd& end) {
  {
    const std::scoped_lock lock{mutex_};
    end_ = end;
    // A short job does not wait for a driver that is still starting.
    if (!sampling_) request_stop();
  }
  ended_.notify();
  if (done_.wait_for(3s) != std::future_status::ready) request_stop();
  return done_.wait_for(2s) == std::future_status::ready ? &summary_ : nullptr;
}

}  // namespace gpusol
