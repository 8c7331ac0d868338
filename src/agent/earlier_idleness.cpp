#include "agent/earlier_idleness.hpp"

#include "base/number_format.hpp"
#include "os/machine.hpp"
#include "store/history_reader.hpp"

namespace gpusol {
namespace {

// In a longer absence of the agent, the GPU may have done a piece of work.
constexpr std::chrono::minutes longest_restart{10};

/// The ids of its holders, unless the GPU works or nobody has it.
std::optional<std::string> idle_holders_of(const Frame& frame, const Gpu& gpu) {
  std::string holders;
  bool is_held = gpu.readings.memory_used_bytes.value_or(0) > gibibyte;
  for (const Workload& workload : frame.workloads) {
    if (!std::ranges::contains(workload.gpus, gpu.id)) continue;
    holders += workload.id + '\n';
    is_held = is_held || !workload.scheduler.empty();
  }
  return is_held && gpu.readings.busy_pct.value_or(100) < 1 ? std::optional{holders} : std::nullopt;
}

}  // namespace

EarlierIdleness::EarlierIdleness(const AgentSettings& settings) {
  if (settings.input != AgentInput::Machine || settings.history.path.empty()) return;
  // That is a day at the usual 30 minutes, in periods of a minute.
  const Seconds needed{std::min(settings.thresholds.idle_s, 86'400.0)};
  const HistoryRange range{.from = wall_clock_now() - to_duration((48 * needed) + longest_restart),
                           .coarsest = needed / 30};
  ReadIssues issues{"history"};
  const auto reader = HistoryReader::open(settings.history.path, range, issues);
  for (Frame frame; reader && (*reader)->next(frame).value_or(false);) add(frame);
}

void EarlierIdleness::add(const Frame& frame) {
  for (const Gpu& gpu : frame.gpus) {
    if (!gpu.readings.busy_pct) continue;
    const auto holders = idle_holders_of(frame, gpu);
    const Time from = frame.time - to_duration(gpu.interval);
    Stretch& stretch = stretches_[gpu.id];
    if (!holders) {
      stretches_.erase(gpu.id);
    } else if (stretch.holders == *holders && from - stretch.to <= longest_restart) {
      stretch.to = frame.time;
    } else {
      stretch = {from, frame.time, *holders};
    }
  }
}

std::vector<std::pair<std::string, Time>> EarlierIdleness::resumed_by(const Frame& frame) {
  std::vector<std::pair<std::string, Time>> resumed;
  for (const Gpu& gpu : frame.gpus) {
    // The driver's first answer may take a while.
    if (!gpu.readings.busy_pct) continue;
    const auto earlier = stretches_.extract(gpu.id);
    if (earlier && frame.time - earlier.mapped().to <= longest_restart &&
        idle_holders_of(frame, gpu) == earlier.mapped().holders)
      resumed.emplace_back(gpu.id, earlier.mapped().from);
  }
  return resumed;
}

}  // namespace gpusol
