#include "sources/agent/agent_source.hpp"

#include "base/strings.hpp"
#include "model/catalogue.hpp"
#include "model/frame_json.hpp"
#include "os/fs/line_reader.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_waiting_frames = 16;
constexpr auto retry_period = 1s, local_timeout = 10s;

}  // namespace

/// One agent, over any number of connections.
class AgentSource::Link {
 public:
  Link(AgentSource& source, const AgentOptions& options, HttpCall call)
      : source_{&source},
        call_{std::move(call)},
        name_{agent_name(call_)},
        follows_{options.follows},
        is_awaited_{options.awaits_remotes && call_.socket.empty()} {}

  /// Returns the error that ended it, if one did.
  std::string run(const std::stop_token& stop) {
    call_.stop = stop;
    call_.receive = [this](std::string_view bytes) { return receive(bytes); };
    for (;;) {
      const Deadline next_try = steady_now() + retry_period;
      unread_.clear();
      is_catching_up_ = true;
      const auto reply = http_call(call_);
      if (!fault_.empty()) return describe(fault_);
      if (reply && reply->status == 200 && !follows_ && unread_.empty()) return {};
      std::string problem = describe(problem_of(reply));
      const bool is_refused = reply ? reply->status != 200 && reply->status < 500
                                    : reply.error().kind == HttpError::Kind::UntrustedCertificate;
      if (!follows_ || (!has_answered_ && (is_refused || !is_awaited_))) {
        source_->found_no_listener_ = failed_with(reply, HttpError::Kind::NoListener);
        return problem;
      }
      if (!call_.socket.empty() && steady_now() - heard_at_ > local_timeout) return {};
      if (stop.stop_requested() || !push_absence(problem)) return {};
      std::mutex idle;
      std::unique_lock lock{idle};
      std::condition_variable_any{}.wait_until(lock, stop, next_try, [] { return false; });
    }
  }

 private:
  [[nodiscard]] std::string describe(std::string_view cause) const {
    return fmt::format("cannot read the agent at {}: {}", name_, cause);
  }

  [[nodiscard]] std::string problem_of(const HttpResult& reply) const {
    if (failed_with(reply, HttpError::Kind::UntrustedCertificate))
      return reply.error().message + ". Name its certificate's authority with --tls-ca";
    if (!reply)
      return reply.error().message + ". Check that `gpusol serve` runs there, and whether it needs https://";
    if (reply->status == 200) return "it has closed the connection";
    if (reply->status == 401)
      return call_.token.empty() ? "it wants a token. Give it with --token-file"
                                 : "it refuses the token. Check --token-file";
    return fmt::format("HTTP status {}. {}", reply->status,
                       trim(std::string_view{reply->body}.substr(0, 200)));
  }

  bool receive(std::string_view bytes) {
    for (bool is_whole = bytes.contains('\n'); is_whole; is_whole = bytes.contains('\n')) {
      unread_ += take_until(bytes, '\n');
      if (!unread_.empty() && !accept_line()) return false;
      unread_.clear();
    }
    if (unread_.append(bytes).size() > LineReader::longest_line)
      fault_ = "it sends no frames. Check the address";
    return fault_.empty();
  }

  bool accept_line() {
    Frame frame;
    if (const auto parsed = parser_.parse(unread_, frame); !parsed) {
      fault_ = parsed.error() == FrameParser::Failure::NewerSchema
                   ? "it is newer than this gpusol. Upgrade gpusol"
                   : "it sends no frames. Check the address";
      return false;
    }
    // A new connection starts with what has been seen.
    is_catching_up_ = is_catching_up_ && frame.time <= last_.time && last_.time - frame.time < 2min;
    if (is_catching_up_) return true;
    if (node_.empty()) node_ = source_->claim_node(frame.node, name_);
    heard_at_ = steady_now();
    return push(std::move(frame));
  }

  bool push_absence(const std::string& problem) {
    if (node_.empty()) node_ = name_;
    const Seconds passed = steady_now() - pushed_at_;
    if (has_answered_ && passed < retry_period / 2.0) return true;
    Frame frame{.time = has_answered_ ? last_.time + to_duration(passed) : wall_clock_now(),
                .interval = passed,
                .gpus = last_.gpus,
                .host = all_missing(host_metrics, Missing::ReadFailed),
                .sources = {{"agent", false, problem}}};
    for (Gpu& gpu : frame.gpus) {
      gpu.state = GpuState::Stalled;
      gpu.reading_age = steady_now() - heard_at_;
      gpu.interval = passed;
      gpu.readings = missing_gpu_readings(Missing::Stalled);
      gpu.slices.clear();
    }
    return push(std::move(frame));
  }

  bool push(Frame frame) {
    frame.node = node_;
    last_.time = frame.time;
    last_.gpus = frame.gpus;
    pushed_at_ = steady_now();
    has_answered_ = true;
    return source_->push(std::move(frame), call_.stop);
  }

  AgentSource* source_;
  HttpCall call_;
  std::string name_, node_;
  bool follows_, is_awaited_;
  bool has_answered_ = false, is_catching_up_ = false;
  FrameParser parser_;
  std::string unread_;
  std::string fault_;  ///< That another try would not mend.
  Frame last_;
  Deadline heard_at_ = steady_now(), pushed_at_ = steady_now();
};

AgentSource::AgentSource(const AgentOptions& options, const std::vector<HttpCall>& calls)
    : keeps_only_newest_{options.use == AgentOptions::Use::Counters}, running_{calls.size()} {
  for (const HttpCall& call : calls) {
    threads_.emplace_back([this, options, call](const std::stop_token& stop) {
      link_ended(Link{*this, options, call}.run(stop));
    });
  }
}

Result<std::unique_ptr<AgentSource>> AgentSource::open(const AgentOptions& options) {
  const auto start = [&](const std::vector<HttpCall>& calls) -> Result<std::unique_ptr<AgentSource>> {
    auto source = std::make_unique<AgentSource>(options, calls);
    do {
      source->news_.reset();
      const std::scoped_lock lock{source->mutex_};
      // An agent that was killed leaves its socket behind.
      if (options.remotes.empty() && source->found_no_listener_) return nullptr;
      if (!source->error_.empty()) return std::unexpected{source->error_};
      if (!source->frames_.empty() || source->running_ == 0) break;
    } while (wait_for_input(source->news_.fd(), Deadline::max()));
    return source;
  };
  const auto calls = options.calls(options.request);
  if (!options.remotes.empty()) return start(calls);
  Result<std::unique_ptr<AgentSource>> source;
  for (const HttpCall& call : calls) {
    if (source = start({call}); source && *source) break;
  }
  return source;
}

std::string AgentSource::claim_node(const std::string& node, const std::string& agent) {
  const std::scoped_lock lock{mutex_};
  return nodes_.insert(node).second ? node : fmt::format("{} ({})", node, agent);
}

void AgentSource::link_ended(const std::string& error) {
  const std::scoped_lock lock{mutex_};
  --running_;
  if (error_.empty()) error_ = error;
  news_.notify();
}

bool AgentSource::push(Frame frame, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (keeps_only_newest_ && !frames_.empty()) {
    auto& events = frames_.back().events;
    events.append_range(frame.events);
    frame.events = std::move(events);
    frames_.clear();
  }
  if (!room_.wait(lock, stop, [this] { return frames_.size() < max_waiting_frames; })) return false;
  frames_.push_back(std::move(frame));
  news_.notify();
  return true;
}

Result<bool> AgentSource::next(Frame& frame) {
  do {
    news_.reset();
    const std::scoped_lock lock{mutex_};
    if (!frames_.empty()) {
      frame = std::move(frames_.front());
      frames_.pop_front();
      room_.notify_all();
      return !stop_requested();
    }
    if (!error_.empty()) return std::unexpected{error_};
    if (running_ == 0) break;
  } while (wait_for_input(news_.fd(), Deadline::max()));
  return false;
}

bool AgentSource::take_newest(Frame& frame) {
  const std::scoped_lock lock{mutex_};
  if (frames_.empty()) return false;
  frame = std::move(frames_.back());
  frames_.clear();
  return true;
}

}  // namespace gpusol
