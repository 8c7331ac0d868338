#include "sources/live/nvidia/routes/route_client.hpp"

#include <fmt/ranges.h>
#include <ranges>
#include <utility>

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;

// Starting CUDA on eight GPUs without persistence mode can take many seconds.
constexpr auto longest_silence = 30s;

}  // namespace

void RouteClient::start() {
  back_off_.started();
  auto arguments = arguments_;
  named_gpus_ = gpus_ | std::views::keys | std::ranges::to<std::vector<std::string>>();
  if (names_gpus_) arguments.push_back(fmt::to_string(fmt::join(named_gpus_, ",")));
  auto worker = WorkerProcess::start(*entry_, std::move(arguments));
  if (worker) {
    worker_ = std::move(*worker);
  } else {
    fail(fmt::format("{} cannot be read: {}", subject_, worker.error()));
  }
}

void RouteClient::dismiss() {
  if (worker_) worker_->dismiss(steady_now() + 500ms);
  worker_.reset();
  silent_since_.reset();
}

void RouteClient::fail(std::string detail) {
  worker_.reset();
  silent_since_.reset();
  failure_ = std::move(detail);
  back_off_.failed();
  for (auto& entry : gpus_ | std::views::values) entry.answered = false;
}

bool RouteClient::is_owed() const {
  return worker_ && std::ranges::any_of(gpus_ | std::views::values,
                                        [this](const Entry& entry) { return entry.reply.tick != tick_; });
}

void RouteClient::request() {
  while (receive(steady_now())) {
  }
  if (silent_since_ && steady_now() - *silent_since_ > longest_silence) {
    fail(fmt::format("{} gave no answer for {} s. gpusol starts it again by itself; look at `dmesg`",
                     subject_, longest_silence.count()));
  }
  std::erase_if(gpus_, [](auto& entry) { return !std::exchange(entry.second.taken, false); });
  behind_ = silent_since_.has_value();
  ++tick_;
  if (gpus_.empty()) {
    dismiss();
    return;
  }
  if (worker_ && names_gpus_ && !std::ranges::includes(named_gpus_, gpus_ | std::views::keys)) {
    dismiss();
    behind_ = false;
    for (auto& entry : gpus_ | std::views::values) entry.answered = false;
  }
  if (!worker_ && back_off_.is_due()) start();
  if (!worker_) return;

  RouteRequest request{.tick = tick_};
  for (auto& [uuid, entry] : gpus_ | std::views::take(max_gpus)) {
    WantedGpu& wanted = request.gpus.at(request.count++);
    wanted.uuid.assign(uuid);
    wanted.stuck = std::exchange(entry.stuck, false);
  }
  worker_->channel().send(request, request.size());
  if (!silent_since_) silent_since_ = steady_now();
}

// Handles one message. False when none came.
bool RouteClient::receive(Deadline deadline) {
  if (!worker_) return false;
  RouteReply reply;
  const auto size = worker_->channel().receive(reply, deadline);
  if (!size) return false;
  if (size != reply.size() || reply.slice_count > max_slices) {
    fail(
        fmt::format("{} crashed ({}). gpusol starts it again by itself. If this goes on, run `gpusol doctor`",
                    subject_, worker_->stop()));
    return false;
  }
  silent_since_.reset();
  failure_.clear();
  if (const auto found = gpus_.find(reply.uuid.view()); found != gpus_.end()) {
    found->second.reply = reply;
    found->second.answered = true;
  }
  return true;
}

void RouteClient::collect(Deadline deadline) {
  while (is_owed() && receive(behind_ ? steady_now() : deadline)) {
  }
}

const RouteReply& RouteClient::take(const std::string& uuid) {
  Entry& entry = gpus_[uuid];
  entry.taken = true;
  if (entry.answered && entry.reply.tick == tick_) return entry.reply;
  entry.reply = {};
  if (!failure_.empty()) {
    entry.reply.fail({Missing::ReadFailed, failure_});
  } else if (entry.answered) {
    entry.reply.fail(
        {Missing::Stalled, fmt::format("{} is not answering. If this goes on, look at `dmesg`", subject_)});
  } else {
    entry.reply.fail({Missing::WarmingUp});
  }
  return entry.reply;
}

bool RouteClient::is_opening() const {
  return !behind_ && std::ranges::any_of(gpus_ | std::views::values, [](const Entry& entry) {
    return entry.taken && entry.reply.readings.tensor_pct == Missing::WarmingUp;
  });
}

}  // namespace gpusol::nvidia
