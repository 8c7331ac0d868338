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

Result<> CounterPauses::begin(const Pause& pause) {
  std::unique_lock lock{mutex_};
  pauses_.push_back(pause);
  changes_.notify();
  if (confirmed_.wait_for(lock, std::chrono::seconds{25}, [&] { return released_ >= pause.what; })) return {};
  return failure("The driver has not let go yet. Try again, or give up with `gpusol pause --resume`");
}

Result<> CounterPauses::pause_for(Released what, Seconds span) {
  if (span > Seconds::zero()) return begin({what, steady_now() + to_duration(span)});
  const std::scoped_lock lock{mutex_};
  pauses_.clear();
  changes_.notify();
  return {};
}

Result<> CounterPauses::pause_until_exit(Released what, int pid) {
  if (const auto start = start_ticks_of(pid)) return begin({.what = what, .pid = pid, .start_ticks = *start});
  return failure(
      "The agent cannot see this process, and so could not tell when it ends. Give a span, as in `gpusol "
      "pause 10m`");
}

Released CounterPauses::wanted() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(pauses_, [](const Pause& pause) {
    return steady_now() >= pause.ends_at ||
           (pause.pid != 0 && start_ticks_of(pause.pid) != pause.start_ticks);
  });
  const Released most =
      pauses_.empty() ? Released::Nothing : std::ranges::max(pauses_, {}, &Pause::what).what;
  // The sampler is about to take the rest back, so the next pause must wait again.
  released_ = std::min(released_, most);
  return most;
}

void CounterPauses::confirm(Released what) {
  const std::scoped_lock lock{mutex_};
  released_ = what;
  confirmed_.notify_all();
}

}  // namespace gpusol
