#include "commands/top/stack_probe.hpp"

#include "commands/common/stack_watch.hpp"

namespace gpusol {

StackProbe::StackProbe(const Process& process, std::string procfs, const Wakeup& updates)
    : pid_{process.pid} {
  for (const GpuUse& use : process.gpus)
    gpus_.push_back(use.instance_id ? slice_id(use.id, *use.instance_id) : use.id);
  thread_ = std::jthread{[this, procfs = std::move(procfs), &updates] {
    constexpr std::chrono::seconds span{5};
    StackWatch watch{pid_, span, procfs};
    if (watch.has_started()) sleep_until(steady_now() + span);
    if (stop_requested()) return;
    std::unique_lock lock{mutex_};
    const ActivityLog activity = activity_;
    lock.unlock();
    auto summary = std::make_shared<const StackSummary>(watch.finish(activity));
    lock.lock();
    summary_ = std::move(summary);
    updates.notify();
  }};
}

void StackProbe::add(const Frame& frame) {
  const std::scoped_lock lock{mutex_};
  if (!summary_) activity_.add(frame, gpus_);
}

tui::StackView StackProbe::view() {
  const std::scoped_lock lock{mutex_};
  return {pid_, summary_};
}

}  // namespace gpusol
