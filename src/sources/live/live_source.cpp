#include "sources/live/live_source.hpp"

#include <algorithm>
#include <utility>

#include "model/sol.hpp"
#include "os/machine.hpp"
#include "sources/live/host/ports.hpp"

namespace gpusol {
namespace {

// GPM needs over 100 ms, and CPU time comes in steps of 10.
constexpr std::chrono::milliseconds shortest_frame{105};

}  // namespace

LiveSource::LiveSource(const LiveOptions& options)
    : interval_{options.interval},
      roots_{options.roots},
      node_{host_name()},
      gpus_{options},
      host_{options.roots},
      workloads_{options.roots},
      serving_{options.serving, options.roots.procfs, options.nvidia.devices, options.interval},
      server_timeout_{options.server_timeout},
      awaits_silent_servers_{options.awaits_silent_servers},
      first_timeout_{options.first_timeout} {}

Result<std::unique_ptr<LiveSource>> LiveSource::open(LiveOptions options) {
  auto agent = options.agent.use == AgentOptions::Use::Counters ? AgentSource::open(options.agent) : nullptr;
  if (!agent && !options.agent.remotes.empty()) return error_of(agent);
  const bool has_agent = agent && *agent;
  // Any number of programs can read GPM at once. The other routes stay the agent's.
  if (has_agent && !options.nvidia.route) options.nvidia.route = SolSource::Gpm;
  // The job is about to wake its GPU, which must not be missed.
  if (options.job_pid) options.nvidia.keeps_gpus_awake = true;
  auto source = std::make_unique<LiveSource>(options);
  if (has_agent) source->borrowed_.emplace(std::move(*agent));
  source->reads_driver_ = options.agent.remotes.empty();
  for (const auto& target : options.watch) {
    if (const auto watched = source->workloads_.watch(target); !watched && !options.forgives_ended_watch)
      return error_of(watched);
  }
  if (options.job_pid) {
    auto job = source->workloads_.follow_job(*options.job_pid);
    if (!job) return error_of(job);
    source->job_ = std::move(*job);
    source->job_launch_.emplace(options.roots.procfs, *options.job_pid);
  }
  if (source->reads_driver_) source->gpus_.connect(steady_now() + to_duration(options.driver_timeout));

  Frame baseline;
  source->sampled_at_ = source->tracked_at_ = steady_now();
  source->sample(baseline, options.first_timeout);
  // Only a reading shows which GPUs need another route, and that route can take seconds to open.
  const Deadline given_up_at = steady_now() + to_duration(options.driver_timeout);
  while (source->gpus_.is_opening_counters() && steady_now() < given_up_at && !stop_requested())
    source->sample(baseline, given_up_at - steady_now());
  source->due_at_ = steady_now() + to_duration(options.interval);
  if (options.hurries_first_frame)
    source->due_at_ = std::min(source->due_at_, source->tracked_at_ + shortest_frame);
  return source;
}

void LiveSource::sample(Frame& frame, Seconds timeout) {
  const Deadline start = steady_now();
  frame = {.time = wall_clock_now(), .interval = start - std::exchange(sampled_at_, start), .node = node_};
  if (reads_driver_) gpus_.request();
  frame.host = host_.read(frame.interval);
  if (reads_driver_) gpus_.collect(start + to_duration(timeout), frame);
  frame.job = job_;
  // Beside an agent there is no PM sampling, so the counters need not wait for the processes' names.
  if (borrowed_) {
    gpus_.add_counters(frame);
    borrowed_->add_to(frame);
  }
  if (ports_due_.is_due()) ports_ = read_ports(roots_.sysfs);
  frame.ports = ports_;
  // GCC 15.2's insert_range empties the elements that follow when the range is empty, so this appends.
  early_events_.append_range(frame.events);
  frame.events = std::exchange(early_events_, {});
  if (first_frame_) early_events_ = frame.events;
  // The wait for the GPUs varies, so processes are timed by a clock of their own.
  const Deadline collected = steady_now();
  workloads_.update(frame, collected - std::exchange(tracked_at_, collected), host_.disks(),
                    gpus_.pids_are_local());
  if (!borrowed_) gpus_.add_counters(frame);
  // A job that is followed is a process tree, and would seem to share its GPUs with its own allocation.
  if (!job_) allocations_.add_to(frame);
  serving_.update(frame);
}

void LiveSource::wait_until_due(int wake) const {
  if (wait_for_input(wake, due_at_)) sleep_until(std::min(due_at_, sampled_at_ + shortest_frame));
}

Result<bool> LiveSource::next(Frame& frame) {
  if (job_ && !first_frame_ && workloads_.job_has_ended()) return false;
  sleep_until(due_at_);
  if (first_frame_) serving_.await_rates(sampled_at_ + to_duration(server_timeout_), awaits_silent_servers_);
  return take(frame);
}

bool LiveSource::take(Frame& frame) {
  if (stop_requested()) return false;
  sample(frame, std::exchange(first_frame_, false) ? first_timeout_
                                                   : std::clamp(interval_ / 2, Seconds{0.25}, Seconds{2}));
  if (stop_requested()) return false;
  // Keep to the grid, but never hurry to make up for a late frame.
  due_at_ = std::max(due_at_ + to_duration(interval_), steady_now() + to_duration(interval_ / 4));

  for (auto& gpu : frame.gpus) {
    // After a suspension, one reading does not speak for all the time that passed.
    gpu.interval = frame.interval > (interval_ * 5) + first_timeout_ ? interval_ : frame.interval;
    if (!gpu.memory_shared || gpu.state != GpuState::Ok) continue;
    gpu.readings.memory_total_bytes = frame.host.memory_total_bytes;
    // AMD's driver lets an APU have only a part of what is free.
    if (!gpu.is_amd())
      gpu.readings.memory_free_bytes = frame.host.memory_total_bytes - frame.host.memory_used_bytes;
  }
  const bool host_read = frame.host.cpu_total_cores && frame.host.memory_total_bytes;
  frame.sources.emplace_back(
      "host", host_read,
      host_read
          ? ""
          : fmt::format("The host's figures cannot be read from {}. Mount procfs there", roots_.procfs));
  if (job_launch_) job_launch_->add_to(frame);
  derive(frame);
  return true;
}

}  // namespace gpusol
