#include "commands/run/job_capture.hpp"

#include "commands/profile/profiles.hpp"
#include "os/descriptors.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

constexpr std::chrono::seconds stack_span{6}, longest_stack_span{30};
constexpr int max_stack_watches = 4;

Result<std::unique_ptr<Tracer>> open_tracer(Profiler profiler, const std::string& parent) {
  TraceFolder folder{parent};
  if (const auto checked = folder.check(); !checked) return error_of(checked);
  auto scratch = TemporaryFolder::make();
  if (!scratch) return error_of(scratch);
  if (profiler == Profiler::Nsys) return open_nsys_tracer(std::move(folder), std::move(*scratch));
  if (profiler == Profiler::Rocprof) return open_rocprof_tracer(std::move(folder), *scratch);
  return open_pytorch_tracer(std::move(folder), std::move(*scratch));
}

// `env PYTHONPATH=src python train.py` would drop the hook.
void keep_hook_on_path(const Tracer& tracer, std::vector<std::string>& command) {
  constexpr std::string_view assignment = "PYTHONPATH=";
  const std::string& path = tracer.variables.front().second;
  const auto env = std::ranges::find(command, "env", [](const std::string& word) { return base_name(word); });
  for (auto word = env == command.end() ? env : env + 1; word != command.end() && word->contains('=');
       ++word) {
    if (word->starts_with(assignment))
      word->insert(assignment.size(), path.substr(0, path.find(':')) + (*word == assignment ? "" : ":"));
  }
}

}  // namespace

JobCapture::JobCapture(const RunRequest& request, const Log& log, JobFeed& feed, ChildJob::Launch& launch)
    : request_{&request},
      feed_{&feed},
      profiler_{request.profiler == Profiler::Auto ? choose_profiler(request.command)
                                                   : request.profiler.value_or(Profiler::PyTorch)},
      tracer_{open_tracer(profiler_, request.profile_folder)} {
  if (!tracer_) {
    log.write(LogLevel::Warning, fmt::format("the job goes on without a trace, since {}", tracer_.error()));
    return;
  }
  launch.variables.append_range((*tracer_)->variables);
  if (profiler_ == Profiler::PyTorch) keep_hook_on_path(**tracer_, launch.command);
}

void JobCapture::start(int pid) {
  thread_ = std::jthread{[this, pid](const std::stop_token& stop) { follow(pid, stop); }};
}

bool JobCapture::needs_counters_released() {
  const std::scoped_lock lock{mutex_};
  return state_ == Tracer::State::Ready || state_ == Tracer::State::Recording;
}

void JobCapture::observe(Frame& frame, std::span<const std::string> gpus) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(was_traced_, false) || state_ == Tracer::State::Recording)
    frame.events.emplace_back(frame.time, std::string{profiling::profiling_mark});
  activity_.add(frame, gpus);
  has_no_gpu_ = frame.gpus.empty();
  // A session that is still opening gives no figures yet. Its worker ends in the frame after its last.
  const bool holds_counters = std::ranges::any_of(frame.gpus, [&](const Gpu& gpu) {
    return std::ranges::contains(gpus, gpu.id) &&
           (gpu.sol_source == SolSource::PmSampling || gpu.readings.tensor_pct == Missing::WarmingUp);
  });
  frames_until_free_ = holds_counters ? 2 : std::max(0, frames_until_free_ - 1);
}

JobSigns JobCapture::read_signs() {
  const std::scoped_lock lock{mutex_};
  const bool cannot_tell = !activity_.moments().empty() && activity_.moments().back().idle.empty() &&
                           (has_no_gpu_ || !activity_.gpus_by_pid().empty());
  const bool was_asked = state_ == Tracer::State::Ready;
  return {.has_no_gpu = has_no_gpu_,
          .is_steady =
              activity_.is_steady() || (cannot_tell && steady_now() - started_at_ > std::chrono::seconds{4}),
          // An agent may refuse to let go, and the profilers can work beside it.
          .counters_are_free =
              was_asked && (frames_until_free_ == 0 || steady_now() > asked_at_ + std::chrono::seconds{5})};
}

// An agent's pause ends by itself. Ending it sooner would end other people's too.
void JobCapture::pause_agent() const {
  if (request_->live.agent.use == AgentOptions::Use::None || !request_->live.agent.remotes.empty()) return;
  for (HttpCall& call : request_->live.agent.calls("/api/v1/pause?seconds=20")) {
    call.posts = true;
    call.timeout = std::chrono::seconds{3};
    std::ignore = http_call(call);
  }
}

void JobCapture::take_state(Tracer::State state) {
  using enum Tracer::State;
  std::unique_lock lock{mutex_};
  const Tracer::State before = std::exchange(state_, state);
  if (state == before) return;
  was_traced_ = was_traced_ || before == Recording;
  const bool holds_counters = frames_until_free_ > 0;
  lock.unlock();
  if (state == Recording || before == Recording) feed_->leave_out_steps(state == Recording);
  if (state != Ready) return;
  asked_at_ = steady_now();
  if (holds_counters) pause_agent();
}

void JobCapture::end_stack_watch() {
  if (!stack_watch_) return;
  std::unique_lock lock{mutex_};
  const ActivityLog activity = activity_;
  lock.unlock();
  StackSummary latest = stack_watch_->finish(activity);
  stack_watch_.reset();
  // The job's last moments do not replace a spell that showed as much.
  const bool is_better = stacks_ && latest.problem.empty() &&
                         (!stacks_->problem.empty() || latest.length >= stack_span / 3) &&
                         (!latest.suspects.empty() || stacks_->suspects.empty() || is_after_trace_);
  if (!stacks_ || is_better) stacks_ = std::move(latest);
}

// The stacks are sampled from when the job is steady until a while after its trace, and again if its GPU
// begins to wait only later.
void JobCapture::follow(int pid, const std::stop_token& stop) {
  using enum Tracer::State;
  Tracer* tracer = tracer_ ? tracer_->get() : nullptr;
  Tracer::State state = tracer != nullptr ? Waiting : Done;
  Deadline watch_until;
  for (int watches = 0; !stop.stop_requested();) {
    const JobSigns signs = read_signs();
    const Tracer::State before = std::exchange(state, tracer != nullptr ? tracer->advance(signs) : Done);
    take_state(state);

    const bool has_been_traced = before == Recording && state != Recording;
    const bool is_first = watches == 0 && (signs.is_steady || state == Ready);
    if (stack_watch_ && before != Recording && state == Recording)
      stack_watch_->forget_until(wall_clock_now() - std::chrono::seconds{1});
    if (!stack_watch_ && watches < max_stack_watches &&
        (is_first || has_been_traced || has_unexplained_waits())) {
      stack_watch_.emplace(pid, longest_stack_span, request_->live.roots.procfs);
      watch_until = steady_now() + stack_span;
      is_after_trace_ = has_been_traced;
      ++watches;
    }
    if (has_been_traced) watch_until = steady_now() + stack_span;
    if (steady_now() >= watch_until) end_stack_watch();
    const bool is_hurried = stack_watch_ || state == Ready || state == Recording;
    wait_until_readable(std::array{ended_.fd(), tracer != nullptr ? tracer->news() : -1},
                        is_hurried ? 50 : 250);
  }
}

bool JobCapture::has_unexplained_waits() {
  const std::scoped_lock lock{mutex_};
  return stacks_ && stacks_->waited_pct.value_or(100) < 10 && activity_.has_waits();
}

void JobCapture::end_thread() {
  thread_.request_stop();
  ended_.notify();
  if (thread_.joinable()) thread_.join();
}

Capture JobCapture::finish() {
  end_thread();
  end_stack_watch();
  profiling::RecordedTrace trace =
      tracer_ ? (*tracer_)->finish() : profiling::RecordedTrace{.problem = tracer_.error()};
  // `run` may end without destructors, and this removes the temporary files.
  tracer_ = nullptr;
  Capture capture{.stacks = stacks_.value_or(StackSummary{.problem = "the job ended before it was steady"})};
  if (!trace.files.empty()) {
    const Thresholds& thresholds = request_->analysis.thresholds;
    if (auto profile = read_profile(
            trace.files, {.chip = {.own = thresholds.own_gpus}, .silenced = thresholds.silenced})) {
      capture.profile = std::move(*profile);
    } else {
      trace.problem = "gpusol " + profile.error();
    }
  }
  capture.trace = std::move(trace);
  return capture;
}

}  // namespace gpusol
