#include "sources/live/nvidia/routes/sampling_consent.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>

#include "base/strings.hpp"
#include "os/machine.hpp"

namespace gpusol::nvidia {
namespace {

// Opening takes seconds, so a job's pauses must not close the session.
constexpr std::chrono::minutes longest_pause{2};

uid_t calling_user() {
  return ::geteuid() == 0 ? to_integer<uid_t>(variable("SUDO_UID")).value_or(0) : ::geteuid();
}

SamplingConsent::Refusal left_alone(std::string_view why, bool is_a_loss) {
  return {
      fmt::format(
          "PM sampling holds the counters and may lock the clocks, so it leaves alone {}. To get SOL all the "
          "same, name the GPU with --devices, or give `--counters pm-sampling`",
          why),
      is_a_loss};
}

}  // namespace

SamplingConsent::SamplingConsent(const Options& options)
    : sampling_{options.sampling},
      is_asked_{options.asks_for_sampling() || !options.devices.empty()},
      user_{user_name(::geteuid())},
      caller_{user_name(calling_user())} {}

bool SamplingConsent::is_own(const Process& process, const Frame& frame) const {
  if (!process.resolved) return false;
  if (!frame.job) return process.user == caller_;
  // Under `sudo gpusol run`, the job is root's.
  return process.workload == frame.job->workload && (process.user == caller_ || process.user == user_);
}

std::optional<SamplingConsent::Refusal> SamplingConsent::refusal_for(const Gpu& gpu, const Frame& frame) {
  if (is_asked_) return std::nullopt;
  if (sampling_ == Sampling::OnlyIfAsked)
    return left_alone("every GPU unless the agent is told otherwise", true);
  auto users = frame.processes | std::views::filter([&](const Process& process) {
                 return std::ranges::contains(process.gpus, gpu.id, &GpuUse::id);
               });
  const auto is_own_process = [&](const Process& process) { return is_own(process, frame); };
  const bool works = gpu.readings.busy_pct != 0.0;
  Deadline& open_until = open_until_[gpu.id];
  if (!users.empty() && std::ranges::all_of(users, is_own_process)) {
    if (works) open_until = steady_now() + longest_pause;
    if (steady_now() < open_until || sampling_ == Sampling::Trial) return std::nullopt;
    return left_alone("a GPU that does no work", false);
  }
  // Busy time trails, so a process that has just ended is no sign of a hidden one.
  const bool was_open = std::exchange(open_until, {}) > steady_now();
  if (users.empty() && (!works || was_open)) {
    if (sampling_ == Sampling::Trial && !works) return std::nullopt;
    return left_alone("a GPU that does no work", false);
  }
  if (users.empty() || !std::ranges::all_of(users, &Process::resolved))
    return left_alone("a GPU whose processes cannot be seen from here", true);
  if (frame.job) return left_alone("a GPU that another job uses", std::ranges::any_of(users, is_own_process));
  return left_alone("a GPU that has another user's process", true);
}

}  // namespace gpusol::nvidia
