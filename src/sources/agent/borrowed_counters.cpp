#include "sources/agent/borrowed_counters.hpp"

#include <utility>

#include "model/driver_sources.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

bool lend_counters(Device& own, const Device& theirs) {
  if (has_counters(own.readings) || !has_counters(theirs.readings)) return false;
  copy_counters(own.readings, theirs.readings);
  own.sol_source = theirs.sol_source;
  return true;
}

void lend_gpus(Frame& frame, Frame& theirs) {
  frame.gpus = theirs.gpus;
  frame.sources = theirs.sources;
  frame.events = std::exchange(theirs.events, {});
  std::erase_if(frame.sources,
                [](const SourceStatus& source) { return source.name == "host" || source.name == "history"; });
  if (theirs.node != frame.node) return;
  for (const Process& process : theirs.processes)
    frame.processes.push_back({.pid = process.pid, .gpus = process.gpus});
}

}  // namespace

void BorrowedCounters::add_to(Frame& frame) {
  if (agent_->take_newest(latest_))
    expires_at_ = steady_now() + to_duration(Seconds{2} + (2 * latest_.interval));
  if (steady_now() > expires_at_) {
    frame.sources.emplace_back("agent", false,
                               "The agent has gone, and its counters with it. Start this command again");
    return;
  }
  if (frame.gpus.empty()) {
    lend_gpus(frame, latest_);
    return;
  }
  for (Gpu& gpu : frame.gpus) {
    const auto theirs = std::ranges::find(latest_.gpus, gpu.id, &Gpu::id);
    if (theirs == latest_.gpus.end() || gpu.state != GpuState::Ok) continue;
    if (gpu.slices.empty() && lend_counters(gpu, *theirs)) gpu.counter_problem.clear();
    for (Slice& slice : gpu.slices) {
      const auto same = std::ranges::find(theirs->slices, slice.id, &Slice::id);
      if (same != theirs->slices.end() && lend_counters(slice, *same)) gpu.counter_problem.clear();
    }
  }
  // The routes are the agent's business now, and so are their faults.
  const auto is_route = [](const SourceStatus& source) {
    const auto is_of = [&](std::string_view driver) { return source.name.starts_with(driver); };
    return std::ranges::none_of(driver_sources, is_of) &&
           !std::ranges::contains(std::to_array<std::string_view>({"kernel-log", "host", "history"}),
                                  source.name);
  };
  std::erase_if(frame.sources, is_route);
  std::ranges::copy_if(latest_.sources, std::back_inserter(frame.sources), is_route);
}

}  // namespace gpusol
