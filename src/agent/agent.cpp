#include "agent/agent.hpp"

#include <malloc.h>

#include <csignal>

#include "model/sol.hpp"
#include "sources/live/live_source.hpp"
#include "sources/selector.hpp"

namespace gpusol {
namespace {

void mark_paused(Frame& frame, Released released) {
  const auto mark = [](Device& device) {
    drop_counters(device.readings, Missing::InUse);
    device.readings.compute_sol_pct = device.readings.memory_sol_pct = Missing::InUse;
  };
  for (Gpu& gpu : frame.gpus) {
    if (gpu.state == GpuState::Ok) mark(gpu);
    std::ranges::for_each(gpu.slices, mark);
  }
  frame.sources.emplace_back(
      "counters", false,
      released == Released::Driver
          ? "The agent has let go of the driver. `gpusol pause --resume` opens it again now"
          : "The counters are lent to a profiler. `gpusol pause --resume` takes them back now");
}

}  // namespace

void prepare_process_for_clients() {
  // Each arena keeps what its threads have freed.
  ::mallopt(M_ARENA_MAX, 2);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

Agent::Agent(const AgentSettings& settings, const Log& log, HistoryRecorder* history, bool is_loopback)
    : settings_{&settings},
      history_{history},
      broadcaster_{settings},
      node_{settings, broadcaster_, history},
      routes_{settings, Access{settings.access, is_loopback}, node_, &broadcaster_, &pauses_},
      status_log_{log},
      earlier_idleness_{settings} {
  if (settings.notify_url) notifier_.emplace(*settings.notify_url, settings, log);
}

void Agent::publish(Frame& frame) {
  status_log_.log_changes(frame);
  if (history_ != nullptr) frame.sources.push_back(history_->status());
  const auto finished = std::make_shared<const Frame>(std::move(frame));
  broadcaster_.publish(finished);
  for (const auto& [gpu, since] : earlier_idleness_.resumed_by(*finished))
    broadcaster_.resume_idle(gpu, since);
  if (notifier_) {
    const auto [findings, faults] = broadcaster_.findings_and_faults();
    notifier_->update(*finished, findings, faults);
  }
  if (history_ != nullptr) history_->add(finished, settings_->input != AgentInput::Machine);
}

// The source is opened anew when a pause begins or ends, since only ending its workers surely releases the
// counters.
Result<> Agent::watch_machine(LiveOptions options, const Selection& selection) {
  const auto route = options.nvidia.route;
  Selector selector{selection};
  for (Time last_at{}; !stop_requested(); options.forgives_ended_watch = true) {
    const bool is_paused = pauses_.wanted() != Released::Nothing;
    pauses_.confirm(is_paused ? Released::Counters : Released::Nothing);
    options.nvidia.route = is_paused ? SolSource::None : route;
    const auto source = LiveSource::open(options);
    if (!source) return error_of(source);
    const Time read_until = last_at;
    Frame frame;
    for (Released wanted = pauses_.wanted(); (wanted != Released::Nothing) == is_paused;
         wanted = pauses_.wanted()) {
      (*source)->release_driver(wanted == Released::Driver);
      pauses_.confirm(wanted);
      (*source)->wait_until_due(pauses_.changes().fd());
      pauses_.changes().reset();
      if (!(*source)->take(frame)) return {};
      last_at = frame.time;
      // A new source reads the kernel's log from its start.
      std::erase_if(frame.events, [&](const Event& event) { return event.time < read_until; });
      selector.keep(frame);
      if (auto checked = selector.check_devices(); !checked) return checked;
      if (is_paused) mark_paused(frame, wanted);
      publish(frame);
    }
  }
  return {};
}

}  // namespace gpusol
