#include "sources/logs/interval_assigner.hpp"

#include <algorithm>
#include <utility>

#include "base/statistics.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

// A step this many times the usual one is a gap. A loaded machine stretches steps two or three times.
constexpr double gap_factor = 5;

// Busy time trails the counters by up to a second, so only longer disagreement is a fault.
constexpr Seconds longest_lag{1};

}  // namespace

Result<bool> IntervalAssigner::read_ahead() {
  if (at_end_) return false;
  auto found = rounds_.next(spare_);
  at_end_ = !found || !*found;
  if (!at_end_) ahead_.push_back(std::move(spare_));
  return found;
}

// Learns the usual step before the first sample is weighed.
Result<> IntervalAssigner::examine_start() {
  struct Seen {
    Time last;
    int steps = 0;
  };
  std::unordered_map<std::string, Seen> seen;
  std::vector<Seconds> forward;
  std::size_t repeated = 0;
  std::size_t backward = 0;
  bool enough = false;
  for (std::size_t samples = 0; samples < 4096 && !enough;) {
    const auto found = read_ahead();
    if (!found) return error_of(found);
    if (!*found) break;
    const Frame& frame = ahead_.back().frame;
    samples += frame.gpus.size();
    enough = frame.clock == Clock::Assumed && ahead_.size() > 2;
    for (const auto& gpu : frame.gpus) {
      const auto [entry, is_new] = seen.try_emplace(gpu.id, frame.time);
      const Seconds step = frame.time - std::exchange(entry->second.last, frame.time);
      if (step > Seconds::zero()) forward.push_back(step);
      backward += step < Seconds::zero() ? 1 : 0;
      repeated += step == Seconds::zero() && !is_new ? 1 : 0;
      enough = enough || (step != Seconds::zero() && ++entry->second.steps >= 16);
    }
  }
  if (ahead_.empty()) return {};
  if (backward > 2 && backward * 2 > forward.size()) {
    return failure("its rows are not in order of time. Sort them, oldest first");
  }

  learn_pace(forward, repeated);
  return {};
}

void IntervalAssigner::learn_pace(const std::vector<Seconds>& forward, std::size_t repeated) {
  clock_ = ahead_[ahead_.size() / 2].frame.clock;
  if (forward.empty() && repeated > 0) clock_ = Clock::Assumed;  // One date stood above them all.
  if (clock_ == Clock::Assumed) {
    issues_->note("assumed-interval",
                  fmt::format("{} has no times. Its samples were assumed to be {:g} s apart (--interval).",
                              issues_->source(), usual_step_.count()));
  } else if (!forward.empty()) {
    usual_step_ = quantile(forward, 0.5);  // Of two steps the shorter, since the longer may be a gap.
    coarse_times_ = repeated * 4 > forward.size() && repeated > 2;
    if (coarse_times_)
      usual_step_ *= static_cast<double>(forward.size()) / static_cast<double>(forward.size() + repeated);
  }
}

// Whether the log goes on after this frame where it was before it.
bool IntervalAssigner::is_out_of_line(const Frame& frame) {
  if (clock_ == Clock::Assumed) return false;
  if (frame.clock != clock_) return true;
  if (ahead_.size() < 2) return false;
  const Frame& following = ahead_[1].frame;
  const Series& series = series_[frame.gpus.front().id];
  if (!series.last || following.node != frame.node || following.clock != clock_) return false;
  const Time before = *series.last - shift_of_node_[frame.node];
  if (following.time <= before) return false;
  const Seconds astray = std::max(before - frame.time, frame.time - following.time);
  const bool same_gpu = following.gpus.front().id == frame.gpus.front().id;
  return astray > (same_gpu ? Seconds::zero() : std::max(Seconds{60}, usual_step_ * gap_factor));
}

Seconds IntervalAssigner::usual_step(const Series& series) const {
  auto steps = series.steps;
  std::fill(steps.begin() + std::min(series.step_count, steps.size()), steps.end(), usual_step_);
  return median(steps);
}

void IntervalAssigner::set_time(RawFrame& round) {
  Frame& frame = round.frame;
  const Series& series = series_[frame.gpus.front().id];
  frame.clock = clock_;
  if (clock_ == Clock::Assumed) {
    frame.time = series.last ? *series.last + to_duration(usual_step_) : Time{};
    return;
  }
  auto& shift = shift_of_node_[frame.node];
  if (series.last && frame.time + shift < *series.last) {
    issues_->count(LeftOut::ClockJump, round.line);
    shift = *series.last + to_duration(usual_step(series)) - frame.time;
  }
  frame.time += shift;
}

// Zero for a sample that repeats a time.
Seconds IntervalAssigner::interval_of(Series& series, const RawFrame& round, bool& after_gap) {
  const auto last = std::exchange(series.last, round.frame.time);
  if (!last || coarse_times_ || clock_ == Clock::Assumed) return usual_step_;
  const Seconds step = round.frame.time - *last;
  if (step <= Seconds::zero()) return {};
  // No step is a gap unless it is long beside the shortest, which is far cheaper to find than the median.
  const bool may_be_gap = step > std::ranges::min(series.steps) * gap_factor;
  const Seconds usual = may_be_gap ? usual_step(series) : step;
  series.steps.at(series.step_count++ % series.steps.size()) = step;
  if (step <= usual * gap_factor) return step;
  after_gap = true;
  return usual;
}

void IntervalAssigner::set_intervals(RawFrame& round) {
  auto& gpus = round.frame.gpus;
  bool after_gap = false;
  for (auto& gpu : gpus) {
    Series& series = series_[gpu.id];
    gpu.interval = interval_of(series, round, after_gap);
    series.zeros_for = counters_contradict_busy(gpu.readings) ? series.zeros_for + gpu.interval : Seconds{};
    if (series.zeros_for >= longest_lag) {
      drop_counters(gpu.readings, Missing::StuckAtZero);
      issues_->count(LeftOut::StuckCounters, round.line);
    }
  }
  const auto repeats = std::erase_if(gpus, [](const Gpu& gpu) { return gpu.interval == Seconds::zero(); });
  if (repeats > 0) issues_->count(LeftOut::RepeatedTime, round.line, repeats);
  if (gpus.empty()) return;

  // A GPU with a much longer step than its neighbours was absent from the rounds between.
  round.frame.interval = std::ranges::min_element(gpus, {}, &Gpu::interval)->interval;
  for (auto& gpu : gpus) {
    if (gpu.interval < round.frame.interval * 1.5) continue;
    gpu.interval = round.frame.interval;
    after_gap = true;
  }
  if (after_gap) issues_->count(LeftOut::Gap, round.line);
}

Result<bool> IntervalAssigner::next(Frame& frame) {
  if (!std::exchange(started_, true)) {
    if (const auto estimated = examine_start(); !estimated) return error_of(estimated);
  }
  for (;; ahead_.pop_front()) {
    while (ahead_.size() < 2 && !at_end_) {
      if (const auto found = read_ahead(); !found) return found;
    }
    if (ahead_.empty()) return false;
    RawFrame& round = ahead_.front();
    if (is_out_of_line(round.frame)) {
      issues_->count(LeftOut::BadTime, round.line, round.frame.gpus.size());
      continue;
    }
    set_time(round);
    set_intervals(round);
    if (round.frame.gpus.empty()) continue;

    spare_.frame = std::exchange(frame, std::move(round.frame));
    ahead_.pop_front();
    return true;
  }
}

}  // namespace gpusol
