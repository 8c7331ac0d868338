#include "sources/logs/sample_checks.hpp"

#include <algorithm>

#include <span>
#include <utility>
#include "model/sol.hpp"

namespace gpusol {
namespace {

// Busy time trails the counters by up to a second, so only longer disagreement is a fault.
constexpr Seconds longest_lag{1};

// A board passes its limit for moments, but not twice over. Without a limit, this is twice the largest
// board's.
double highest_power_w(const GpuReadings& readings) {
  const double limit_w =
      std::max(readings.power_limit_w.value_or(0), readings.power_default_limit_w.value_or(0));
  return limit_w > 0 ? 2 * limit_w : 3000;
}

}  // namespace

// A counter that dips and comes back would else add all that it had counted before.
bool SampleChecker::keeps_energy(GpuReadings& readings, Seconds elapsed) {
  constexpr Seconds longest_refresh{60};  // An exporter can repeat one value for that long.
  Reading& total = readings.energy_total_j;
  since_energy_ += elapsed;
  if (!total) return true;
  if (*total == 0 && last_energy_j_.value_or(0) > 0) {
    total = Missing::CounterReset;
    return false;
  }
  const double grown = *total - last_energy_j_.value_or(*total);
  const bool jumps = grown > highest_power_w(readings) * (since_energy_ + longest_refresh).count();
  energy_jumps_j_ = grown < 0 ? 0 : energy_jumps_j_ + (jumps ? grown : 0);
  last_energy_j_ = total;
  since_energy_ = {};
  total = *total - energy_jumps_j_;
  return !jumps;
}

void SampleChecker::check(Gpu& gpu, Seconds elapsed, std::uint64_t line, ReadIssues& issues) {
  GpuReadings& readings = gpu.readings;
  zeros_for_ = counters_contradict_busy(readings) ? zeros_for_ + gpu.interval : Seconds{};
  if (zeros_for_ >= longest_lag) {
    drop_counters(readings, Missing::StuckAtZero);
    issues.count(LeftOut::StuckCounters, line);
  }
  if (readings.power_w.value_or(0) > highest_power_w(readings)) {
    readings.power_w = Missing::OutOfRange;
    issues.count(LeftOut::OutOfRange, line);
  }
  if (!keeps_energy(readings, elapsed)) issues.count(LeftOut::OutOfRange, line);
}

// One GPU's memory can jump about, but not to the very same values in strict turns. Two loggers also never
// take turns at even steps.
bool MixedGpuDetector::is_mixed_after(const Gpu& gpu, std::optional<Seconds> step) {
  const Reading used = gpu.readings.memory_used_bytes;
  if (!used) return false;
  recent_.at(size_++) = *used;
  if (size_ <= longest_turn) return false;
  if (!step || std::chrono::abs(*step - last_step_) > *step / 10) ++uneven_steps_;
  last_step_ = step.value_or(Seconds{});
  if (size_ < recent_.size()) return false;
  const bool is_mixed = std::exchange(uneven_steps_, 0) * 2 > window && takes_turns();
  std::ranges::copy(std::span{recent_}.last(longest_turn), recent_.begin());
  size_ = longest_turn;
  return is_mixed;
}

bool MixedGpuDetector::takes_turns() const {
  for (std::size_t lag = 2; lag <= longest_turn; ++lag) {
    std::size_t returns = 0;
    for (std::size_t at = longest_turn; at < recent_.size(); ++at) {
      const auto distance = [&](std::size_t back) {
        return std::abs(recent_.at(at) - recent_.at(at - back));
      };
      returns += distance(1) > 256 * mebibyte && distance(lag) < 4 * mebibyte ? 1 : 0;
    }
    if (returns >= window - 2) return true;
  }
  return false;
}

}  // namespace gpusol
