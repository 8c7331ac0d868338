#include "agent/counter_pauses.hpp"

#include "sources/live/host/process_table.hpp"

namespace gpusol {
namespace {

// The kernel gave the PID as our own namespace has it, so --procfs does not apply.
std::optional<double> start_ticks_of(int pid) {
  const auto stat = parse_process_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
  return stat && stat->state != 'Z' ? std::optional{stat->start_ticks} : std::nullopt;
}

}  // namespace

Result<> CounterPauses::wait_for_release(std::unique_lock<std::mutex>& lock) {
  changes_.notify();
  if (confirmed_.wait_for(lock, std::chrono::seconds{25}, [this] { return is_released_; })) return {};
  return failure(
      "The driver has not let go of the counters yet. Try again, or give up with `gpusol pause --resume`");
}

Result<> CounterPauses::pause_for(Seconds span) {
  std::unique_lock lock{mutex_};
  if (span > Seconds::zero()) {
    ends_at_ = std::max(ends_at_, steady_now() + to_duration(span));
    return wait_for_release(lock);
  }
  ends_at_ = {};
  processes_.clear();
  changes_.notify();
  return {};
}

Result<> CounterPauses::pause_until_exit(int pid) {
  const auto start = start_ticks_of(pid);
  if (!start) {
    return failure(
        "The agent cannot see this process, and so could not tell when it ends. Give a span, as in `gpusol "
        "pause 10m`");
  }
  std::unique_lock lock{mutex_};
  processes_.emplace_back(pid, *start);
  return wait_for_release(lock);
}

bool CounterPauses::any_active() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(processes_, [](const PausingProcess& process) {
    return start_ticks_of(process.pid) != process.start_ticks;
  });
  const bool is_paused = !processes_.empty() || steady_now() < ends_at_;
  // The sampler is about to take them back, so the next pause must wait again.
  is_released_ = is_released_ && is_paused;
  return is_paused;
}

void CounterPauses::confirm_released(bool is_released) {
  const std::scoped_lock lock{mutex_};
  is_released_ = is_released;
  confirmed_.notify_all();
}

}  // namespace gpusol
