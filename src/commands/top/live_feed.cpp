#include "commands/top/feed.hpp"
#include "commands/top/stack_probe.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"
#include "sources/live/host/secrets.hpp"
#include "sources/live/host/signalling.hpp"
#include "sources/live/live_source.hpp"
#include "sources/selector.hpp"
#include "store/recording.hpp"
#include "views/json/frame.hpp"

namespace gpusol {
namespace {

using tui::Action;

// With 8 GPUs and 64 processes, this holds about 130 frames.
constexpr std::size_t snapshot_bytes = 5'000'000;

using Route = std::optional<SolSource>;

std::string route_name(Route route) { return std::string{route ? name_of(*route) : "auto"}; }

Route route_after(Route route, const nvidia::Options& options) {
  std::vector<Route> routes{std::nullopt};
  routes.emplace_back(SolSource::Gpm);
  if (options.dcgm_url) routes.emplace_back(SolSource::Dcgm);
  routes.append_range(std::array{SolSource::PmSampling, SolSource::None});
  return routes[(std::ranges::find(routes, route) - routes.begin() + 1) % routes.size()];
}

class LiveFeed final : public Feed {
 public:
  LiveFeed(const TopRequest& request, const Log& log)
      : request_{&request},
        route_{request.source.live.nvidia.route},
        wanted_recording_{request.recording},
        thread_{[this, &log] { run(log); }} {}

 private:
  void run(const Log& log) {
    CommandResult<Notices> result;
    if (!request_->source.files.empty() || request_->source.prometheus) {
      result = for_each_frame(request_->source, log, false, [this](Frame& frame) {
        add(frame);
        return CommandResult<>{};
      });
    } else if (const auto watched = watch(log); !watched) {
      result = error_of(watched);
    }
    if (recording_) std::ignore = recording_->finish();
    const std::scoped_lock lock{mutex};
    set_result(std::move(result));
  }

  CommandResult<> watch(const Log& log) {
    Selector selector{request_->source.selection};
    const auto is_done =
        read_agents(request_->source, log, selector, [this](Frame& frame) { return take(frame, true); });
    if (!is_done) return error_of(is_done);
    return *is_done ? CommandResult<>{} : watch_machine(selector);
  }

  CommandResult<> take(Frame& frame, bool is_from_agent) {
    const auto recorded = record(frame);
    if (!recorded && !timeline) return with_exit_code(ExitCode::BadInput, recorded);
    {
      const std::scoped_lock lock{mutex};
      uses_agent_ = is_from_agent;
      if (!recorded) {
        wanted_recording_.clear();
        show_notice("Not recording: " + recorded.error());
      }
    }
    add(frame);
    return {};
  }

  // Each round has one route to the counters, and gives them back when it ends.
  CommandResult<> watch_machine(Selector& selector) {
    for (LiveOptions options = request_->source.live; !stop_requested();) {
      options.nvidia.route = read_locked(route_);
      // The key passes PM sampling on its way to other routes, which must not take other users' GPUs.
      const bool is_by_key = options.nvidia.route != request_->source.live.nvidia.route;
      options.nvidia.sampling = is_by_key ? nvidia::Sampling::Trial : nvidia::Sampling::OwnWork;
      const auto source = LiveSource::open(options);
      if (!source) return error_of(ExitCode::BadInput, source);
      // A watched process may end before the next round, which is no mistake in the options.
      options.forgives_ended_watch = true;
      while (options.nvidia.route == read_locked(route_)) {
        (*source)->wait_until_due(commands_.fd());
        commands_.reset();
        Frame frame;
        if (!(*source)->take(frame)) return {};
        selector.keep(frame);
        if (const auto checked = selector.check_devices(); !checked)
          return with_exit_code(ExitCode::BadInput, checked);
        if (auto taken = take(frame, false); !taken) return taken;
      }
    }
    return {};
  }

  Result<> record(const Frame& frame) {
    if (const std::string wanted = read_locked(wanted_recording_); wanted != recording_path_) {
      recording_path_ = wanted;
      auto ended = std::exchange(recording_, std::nullopt);
      if (auto finished = ended ? ended->finish() : Result<>{}; !finished || wanted.empty()) return finished;
      auto file = open_to_append(wanted, recording_mark);
      if (!file) return error_of(file);
      recording_.emplace(std::move(file->output)).outlast_full_disk([this](const std::string& problem) {
        const std::scoped_lock lock{mutex};
        show_notice(problem);
      });
    }
    if (!recording_) return {};
    Frame stored = frame;
    drop_arguments_of_others(stored);
    return recording_->write(recorded_frame_json(json_, stored));
  }

  template <class T>
  T read_locked(const T& member) {
    const std::scoped_lock lock{mutex};
    return member;
  }

  void add(Frame& frame) {
    const std::scoped_lock lock{mutex};
    if (!timeline) timeline = std::make_shared<Timeline>(request_->thresholds, snapshot_bytes);
    if (stack_probe_) stack_probe_->add(frame);
    timeline->add(frame);
    timeline->keep(std::exchange(frame, {}));
    updates().notify();
  }

  void fill_screen_data(tui::ScreenData& data) override {
    data.is_this_machine = request_->source.is_this_machine() && request_->source.is_live();
    data.is_fleet = request_->source.prometheus.has_value();
    data.source = source_name(request_->source);
    data.route = uses_agent_ ? "agent" : route_name(route_);
    data.recording = wanted_recording_;
    if (stack_probe_) data.stacks = stack_probe_->view();
    if (!timeline) return;
    const Snapshot& latest = *timeline->at(node, Time::max());
    data.interval =
        data.is_this_machine && !uses_agent_ ? request_->source.live.interval : latest.frame.interval;
    data.whole = {timeline->at(node, Time::min())->frame.time, latest.frame.time};
    data.now = paused_on_ ? &*paused_on_ : &latest;
    data.is_paused = paused_on_.has_value();
    // The screen is to show the node that was turned to.
    if (paused_on_ && paused_on_->frame.node != latest.frame.node)
      *paused_on_ = *timeline->at(node, paused_on_->frame.time);
  }

  bool apply(const tui::UiCommand& command) override {
    if (!timeline) return true;
    const Snapshot& latest = *timeline->at(node, Time::max());
    const Time shown = paused_on_.value_or(latest).frame.time;
    const Time first = timeline->at(node, Time::min())->frame.time;
    switch (command.action) {
      case Action::Pause: pause_on(paused_on_ ? nullptr : &latest); return true;
      case Action::ToEnd: pause_on(nullptr); return true;
      case Action::PickTime:
        pause_on(timeline->at(node, first + to_duration((latest.frame.time - first) * command.place)));
        return true;
      case Action::Later: {
        // Frames are never exactly an interval apart, and a step of one must not skip any.
        const Time wanted = shown + to_duration(command.step * 0.75);
        pause_on(command.step < Seconds::zero() ? timeline->at(node, wanted)
                                                : timeline->after(latest, wanted));
        return true;
      }
      default:
        return request_->source.is_this_machine() && request_->source.is_live() &&
               act_on_machine(command, latest.frame);
    }
  }

  bool act_on_machine(const tui::UiCommand& command, const Frame& latest) {
    if (command.action == Action::SendSignal) {
      const auto sent =
          signal_process(request_->source.live.roots.procfs, command.process, command.signal.number);
      show_notice(
          sent.error_or(fmt::format("Sent {} to process {}", command.signal.name, command.process.pid)));
    } else if (command.action == Action::SampleStacks && command.process.start_ticks) {
      if (!stack_probe_ || stack_probe_->view().summary)
        stack_probe_.emplace(command.process, request_->source.live.roots.procfs, updates());
    } else if (command.action == Action::NextRoute && uses_agent_) {
      show_notice("The agent reads the counters. `gpusol pause` lends them to a profiler");
    } else if (command.action == Action::NextRoute) {
      route_ = route_after(route_, request_->source.live.nvidia);
      show_notice("Counters: " + route_name(route_));
      commands_.notify();
    } else if (command.action == Action::Record && !wanted_recording_.empty()) {
      show_notice("Recorded " + std::exchange(wanted_recording_, {}));
    } else if (command.action == Action::Record) {
      std::string stamp = request_->source.logs.zone.format(latest.time).substr(0, 19);
      std::erase(stamp, ':');
      std::ranges::replace(stamp, ' ', '-');
      wanted_recording_ = fmt::format("gpusol-{}.jsonl.zst", stamp);
      show_notice("Recording to " + wanted_recording_);
    } else {
      return false;
    }
    return true;
  }

  // A copy, since the timeline thins out its own.
  void pause_on(const Snapshot* snapshot) {
    paused_on_ = snapshot != nullptr ? std::optional{*snapshot} : std::nullopt;
  }

  const TopRequest* request_;
  Route route_;
  bool uses_agent_ = false;
  std::string wanted_recording_;
  std::optional<Snapshot> paused_on_;
  std::optional<StackProbe> stack_probe_;
  Wakeup commands_;

  // Only the thread uses these.
  std::string recording_path_;
  std::optional<Output> recording_;
  JsonWriter json_;

  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Feed> open_live_feed(const TopRequest& request, const Log& log) {
  follow_clock_steps();
  return std::make_unique<LiveFeed>(request, log);
}

}  // namespace gpusol
