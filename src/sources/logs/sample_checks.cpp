#include "sources/logs/sample_checks.hpp"

#include <algorithm>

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
  constexpr int window = 24;
  const Reading used = gpu.readings.memory_used_bytes;
  if (!used) return false;
  const auto distance = [&](std::size_t lag) {
    return std::abs(*used - recent_.at((samples_ - lag) % recent_.size()));
  };
  const bool is_counted = samples_ >= recent_.size();
  if (is_counted && distance(1) > 256 * mebibyte) {
    for (std::size_t lag = 2; lag <= recent_.size(); ++lag)
      returns_.at(lag - 1) += distance(lag) < 4 * mebibyte ? 1 : 0;
  }
  recent_.at(samples_++ % recent_.size()) = *used;
  if (!is_counted) return false;
  if (!step || std::chrono::abs(*step - last_step_) > *step / 10) ++uneven_steps_;
  last_step_ = step.value_or(Seconds{});
  if (++in_window_ < window) return false;
  const bool is_mixed = std::ranges::max(returns_) >= window - 2 && uneven_steps_ * 2 > window;
  in_window_ = uneven_steps_ = 0;
  returns_ = {};
  return is_mixed;
}

}  // namespace gpusol
