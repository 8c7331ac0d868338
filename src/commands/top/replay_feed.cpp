#include <bit>
#include <condition_variable>

#include "commands/top/feed.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using tui::Action;

constexpr Seconds min_replay_step = 100ms;
constexpr double min_speed = 1.0 / 16, max_speed = 65'536;

/// Reads the files up to a position in time. To go back it reads them again, so that the findings
/// and charts at any position are those of an unbroken replay.
class ReplayFeed final : public Feed {
 public:
  ReplayFeed(const TopRequest& request, const Log& log)
      : request_{&request},
        speed_{request.speed},
        scanner_{[this, &log] { scan_to_end(log); }},
        reader_{[this, &log](const std::stop_token& stop) { play(log, stop); }} {}

 private:
  static CommandResult<> continue_if(bool wanted) {
    return wanted ? CommandResult<>{} : fail(ExitCode::Done, "no longer wanted");
  }

  // Finds the end, and any fault on the way there.
  void scan_to_end(const Log& log) {
    Span whole;
    auto result = for_each_frame(request_->source, log, false, [&](const Frame& frame) {
      whole.add({frame.time, frame.time});
      return continue_if(!stop_requested());
    });
    const std::scoped_lock lock{mutex};
    whole_ = whole;
    set_result(std::move(result));
  }

  void play(const Log& log, const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      auto result = for_each_frame(request_->source, log, false,
                                   [&](Frame& frame) { return continue_if(take(frame, stop)); });
      std::unique_lock lock{mutex};
      if (!result && result.error().code != ExitCode::Done) {
        set_result(std::move(result));
        return;
      }
      if (result) {
        publish();
        position_ = position_before(reached_);
        is_paused_ = is_at_end_ = true;
        changed_.wait(lock, stop, [this] { return position_ < reached_; });
      }
      is_at_end_ = false;
      reached_ = Time::min();
      next_ = std::make_shared<Timeline>(request_->thresholds, 0);
      unpublished_.clear();
    }
  }

  // Waits until the frame is due. False if the files must be read again first.
  bool take(Frame& frame, const std::stop_token& stop) {
    std::unique_lock lock{mutex};
    if (first_ == Time::min()) begin_with(frame);
    while (frame.time > position_ && position_ >= reached_ && !stop.stop_requested()) {
      publish();
      const auto seen = commands_;
      const auto has_new_command = [&] { return commands_ != seen; };
      // A gap in the log is passed over, and at a high speed each redraw is several frames on.
      const Seconds distance = std::min<Seconds>(frame.time - position_, std::max(frame.interval, interval_));
      const Deadline due = position_at_ + to_duration(std::max(distance / speed_, min_replay_step));
      if (is_paused_) {
        changed_.wait(lock, stop, has_new_command);
      } else if (!changed_.wait_until(lock, stop, due, has_new_command)) {
        position_ = std::max(frame.time, position_ + to_duration(min_replay_step * speed_));
        position_at_ = std::max(due, steady_now() - to_duration(min_replay_step));
      }
    }
    if (position_ < reached_ || stop.stop_requested()) return false;
    reached_ = frame.time;
    next_->add(frame);
    std::swap(unpublished_[frame.node], frame);
    return true;
  }

  void begin_with(const Frame& frame) {
    first_ = position_ = frame.time;
    position_at_ = steady_now();
    interval_ = frame.interval;
    // A slow log gets about a frame a second.
    if (speed_ == 0) {
      speed_ = std::min(
          max_speed,
          static_cast<double>(std::bit_floor(std::max(1UL, static_cast<unsigned long>(interval_.count())))));
    }
  }

  void publish() {
    if (unpublished_.empty() && !is_seeking_) return;
    for (auto& [name, frame] : std::exchange(unpublished_, {})) next_->keep(std::move(frame));
    timeline = next_;
    is_seeking_ = false;
    updates().notify();
  }

  void fill_screen_data(tui::ScreenData& data) override {
    data.source = source_name(request_->source);
    data.speed = speed_;
    data.interval = interval_;
    data.whole = whole_;
    data.is_paused = is_paused_;
    data.is_seeking = is_seeking_;
    if (timeline) data.now = timeline->at(node, Time::max());
  }

  // Until the files' end is known, `far_end` stands for it. Steps back from there count from the true end.
  [[nodiscard]] Time position_before(Time end) const {
    if (position_ < far_end - std::chrono::years{100}) return std::min(position_, end);
    return std::max(first_, end - (far_end - std::min(position_, far_end)));
  }

  void seek(Time time) {
    position_ = std::max(std::min(time, is_at_end_ ? reached_ : Time::max()), first_);
    is_seeking_ = !is_at_end_ || position_ < reached_;
  }

  bool apply(const tui::UiCommand& command) override {
    if (!timeline) return true;
    switch (command.action) {
      case Action::Pause:
        is_paused_ = !is_paused_;
        if (is_at_end_) seek(first_);
        break;
      case Action::Later:
        seek(position_before(whole_.empty() ? far_end : whole_.to) + to_duration(command.step));
        break;
      case Action::ToEnd: seek(far_end); break;
      case Action::PickTime: seek(first_ + to_duration(whole_.length() * command.place)); break;
      case Action::Slower: speed_ = std::max(speed_ / 2, min_speed); break;
      case Action::Faster: speed_ = std::min(speed_ * 2, max_speed); break;
      default: return false;
    }
    position_at_ = steady_now();
    ++commands_;
    changed_.notify_all();
    return true;
  }

  static constexpr Time far_end{Time::duration::max() / 2};

  const TopRequest* request_;
  std::condition_variable_any changed_;
  std::uint64_t commands_ = 0;

  Span whole_;
  Time first_ = Time::min();
  Seconds interval_{};
  double speed_;
  bool is_paused_ = false, is_seeking_ = false, is_at_end_ = false;
  Time position_;  ///< Frames up to here are due.
  Deadline position_at_;

  Time reached_ = Time::min();  ///< By `next_`, which the screen gets once it has caught up.
  std::shared_ptr<Timeline> next_ = std::make_shared<Timeline>(request_->thresholds, 0);
  std::map<std::string, Frame> unpublished_;

  std::jthread scanner_, reader_;
};

}  // namespace

std::unique_ptr<Feed> open_replay_feed(const TopRequest& request, const Log& log) {
  return std::make_unique<ReplayFeed>(request, log);
}

}  // namespace gpusol
