#include "agent/frame_broadcaster.hpp"

#include "agent/dcgm_series.hpp"
#include "os/machine.hpp"
#include "sources/live/host/secrets.hpp"
#include "views/json/frame.hpp"
#include "views/prometheus/frame_series.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_xids = 64;

FrameBroadcaster::Text render(const Frame& frame, bool with_arguments,
                              const std::function<std::string_view(JsonWriter&, const Frame&)>& write) {
  JsonWriter json;
  if (with_arguments) return std::make_shared<std::string>(write(json, frame));
  Frame shown = frame;
  hide_arguments(shown);
  return std::make_shared<std::string>(write(json, shown));
}

}  // namespace

void hide_arguments(Frame& frame) {
  for (Process& process : frame.processes) drop_arguments(process.command);
  if (!frame.job) return;
  drop_arguments(frame.job->command);
  frame.job->shell_command.clear();
}

void FrameBroadcaster::publish(std::shared_ptr<const Frame> frame) {
  {
    const std::scoped_lock lock{mutex_};
    if (frame->job && !settings_->access.shows_arguments) {
      Frame judged = *frame;
      hide_job_command(judged);
      analyzer_.add(judged);
    } else {
      analyzer_.add(*frame);
    }
    means_.add(*frame);
    if (!start_) start_ = frame->time - to_duration(frame->interval);
    utilization_.add(*frame);
    for (const Event& event : frame->events) {
      if (event.type != "xid") continue;
      std::erase_if(xids_, [&](const auto& entry) {
        return entry.second.name == event.name && entry.second.gpu == event.gpu;
      });
      xids_.emplace_back(frame->time, event);
      if (xids_.size() > max_xids) xids_.pop_front();
    }
    const bool is_live = settings_->input == AgentInput::Machine;
    if (is_live && frame->interval > 1.5 * settings_->interval) ++late_count_;
    overdue_at_ =
        settings_->input != AgentInput::Files
            ? steady_now() + to_duration((3 * (is_live ? settings_->interval : frame->interval)) + 10s)
            : Deadline::max();
    ++count_;
    recent_.push_back(std::move(frame));
    while (recent_.size() > max_recent || recent_.back()->time - recent_.front()->time > 1min)
      recent_.pop_front();
    frame_texts_ = {};
    metrics_text_ = {};
  }
  published_.notify_all();
}

void FrameBroadcaster::resume_idle(const std::string& gpu, Time since) {
  const std::scoped_lock lock{mutex_};
  analyzer_.resume_idle(recent_.back()->node, gpu, since);
}

std::pair<std::vector<Finding>, std::vector<Fault>> FrameBroadcaster::findings_and_faults() {
  const std::scoped_lock lock{mutex_};
  const Frame& frame = *recent_.back();
  return {{std::from_range, analyzer_.findings(frame.node)}, analyzer_.faults(frame)};
}

bool FrameBroadcaster::is_current_now() const { return steady_now() < overdue_at_; }

bool FrameBroadcaster::is_current() {
  const std::scoped_lock lock{mutex_};
  return is_current_now();
}

Time FrameBroadcaster::now() {
  const std::scoped_lock lock{mutex_};
  return settings_->input == AgentInput::Machine || recent_.empty() ? wall_clock_now() : recent_.back()->time;
}

std::pair<std::string, std::optional<Time>> FrameBroadcaster::node_and_start() {
  const std::scoped_lock lock{mutex_};
  return {recent_.empty() ? "" : recent_.back()->node, start_};
}

SharedNode FrameBroadcaster::node_state() {
  const std::scoped_lock lock{mutex_};
  if (recent_.empty()) return nullptr;
  const Frame& frame = *recent_.back();
  NodeState node{.name = frame.node, .gpus = means_.gpus_of(frame)};
  if (!is_current_now()) {
    return absent_node(node, NodeStatus::Down, frame.time,
                       settings_->input == AgentInput::Machine
                           ? "The agent is waiting for the driver or the machine."
                           : "No more frames come from standard input.");
  }
  node.frame = frame;
  node.assessment = analyzer_.assess(frame);
  return std::make_shared<NodeState>(std::move(node));
}

FrameBroadcaster::Text FrameBroadcaster::latest_text(bool with_arguments) {
  Text& text = frame_texts_.at(with_arguments ? 1 : 0);
  if (text) return text;
  return text = assessed_text(*recent_.back(), with_arguments);
}

FrameBroadcaster::Text FrameBroadcaster::assessed_text(const Frame& frame, bool with_arguments) {
  return render(frame, with_arguments, [this](JsonWriter& json, const Frame& shown) {
    return frame_json(json, shown, analyzer_.assess(shown), true);
  });
}

std::shared_ptr<const Frame> FrameBroadcaster::with_earlier_xids(std::shared_ptr<const Frame> frame) const {
  std::vector<Event> earlier;
  for (const auto& [seen_at, xid] : xids_) {
    if (seen_at < frame->time && frame->time - xid.time < 24h) earlier.push_back(xid);
  }
  if (earlier.empty()) return frame;
  auto copy = std::make_shared<Frame>(*frame);
  copy->events.insert(copy->events.begin(), earlier.begin(), earlier.end());
  return copy;
}

FrameBroadcaster::Text FrameBroadcaster::frame_text(bool with_arguments) {
  const std::scoped_lock lock{mutex_};
  return is_current_now() ? latest_text(with_arguments) : nullptr;
}

FrameBroadcaster::Text FrameBroadcaster::metrics_text() {
  const std::scoped_lock lock{mutex_};
  if (!is_current_now()) return nullptr;
  if (metrics_text_) return metrics_text_;
  const Frame& frame = *recent_.back();
  prometheus::Exposition out;
  add_frame_series(out, frame, utilization_, analyzer_.assess(frame));
  if (settings_->has_dcgm_names) add_dcgm_series(out, frame, settings_->procfs);
  const auto node = prometheus::LabelSet{}.with("node", frame.node);
  out.add("gpusol_build_info", "Always 1.", node.with("version", GPUSOL_VERSION), 1.0);
  out.add("gpusol_frames_total", "Frames taken.", node, static_cast<double>(count_));
  out.add("gpusol_late_frames_total", "Frames that took over one and a half intervals.", node,
          static_cast<double>(late_count_));
  out.add("gpusol_frame_timestamp_seconds", "When these figures were read.", node,
          Seconds{frame.time.time_since_epoch()}.count());
  return metrics_text_ = std::make_shared<std::string>(out.text());
}

// Only the newest frame has an assessment, and the others need no lock.
FrameBroadcaster::Text FrameBroadcaster::text_to_stream(std::uint64_t number, bool is_first,
                                                        bool with_arguments,
                                                        std::unique_lock<std::mutex> lock) {
  auto frame = recent_[recent_.size() - (count_ - number)];
  if (is_first) frame = with_earlier_xids(std::move(frame));
  if (frame == recent_.back()) return latest_text(with_arguments);
  if (number + 1 == count_) return assessed_text(*frame, with_arguments);
  lock.unlock();
  return render(*frame, with_arguments, recorded_frame_json);
}

void FrameBroadcaster::stream(std::size_t recent, bool follows, bool with_arguments, const Send& send) {
  const auto [first, end] = [&] {
    const std::scoped_lock lock{mutex_};
    return std::pair{count_ - std::min(recent, recent_.size()), follows ? UINT64_MAX : count_};
  }();
  for (std::uint64_t next = first; next < end && !stop_requested();) {
    std::unique_lock lock{mutex_};
    if (!is_current_now()) return;
    if (!published_.wait_for(lock, 500ms, [&] { return next < count_; })) {
      lock.unlock();
      if (!send("")) return;
      continue;
    }
    const bool is_first = next == first;
    if (count_ - next > recent_.size()) {
      if (follows) return;
      // Its reader takes the last frame for the present, so it must not end on an old one.
      next = count_ - recent_.size();
    }
    const Text text = text_to_stream(next++, is_first, with_arguments, std::move(lock));
    if (!send(*text)) return;
  }
}

}  // namespace gpusol
