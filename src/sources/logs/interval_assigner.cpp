#include "sources/logs/interval_assigner.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/prefetch.hpp"
#include "base/statistics.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

// A step this many times the usual one is a gap. A loaded machine stretches steps two or three times.
constexpr double gap_factor = 5;

// A step is usual if a third of the latest ones were as long. Two loggers in one file make long and short
// ones.
constexpr double long_step_share = 0.75;

// So few repeats are rows that were written twice. More show that the times are coarser than the samples.
constexpr std::size_t max_stray_repeats = 2;

constexpr std::size_t max_samples_ahead = 8192;

double sum_of_counters(const GpuReadings& r) {
  return r.graphics_pct.value_or(0) + r.sm_active_pct.value_or(0) + r.tensor_pct.value_or(0) +
         r.dram_pct.value_or(0);
}

}  // namespace

bool IntervalAssigner::read_ahead() {
  if (!more_.value_or(false)) return false;
  if (spare_.empty()) spare_.push_back(std::make_unique<RawFrame>());
  RawFrame& round = *spare_.back();
  more_ = rounds_->next(round);
  if (!more_.value_or(false)) return false;
  for (const auto [gpu, number] : std::views::zip(round.frame.gpus, round.series)) {
    while (number >= series_.size()) series_.push_back(std::make_unique<Series>());
    series_[number]->upcoming.emplace_back(round.frame.time, sum_of_counters(gpu.readings));
  }
  samples_ahead_ += round.series.size();
  ahead_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  return true;
}

// Reads no further than to that time, since the next line of a pipe may be far away.
void IntervalAssigner::read_until(Time time, const auto& has_enough) {
  while (!has_enough() && ahead_.back()->frame.time <= time &&
         samples_ahead_ < max_samples_ahead + (2 * series_.size()) && read_ahead()) {
  }
}

// Learns the usual step before the first sample is weighed.
Result<> IntervalAssigner::examine_start() {
  std::vector<Seconds> forward;
  std::vector<int> steps_of_series;
  std::size_t backward = 0;
  for (bool enough = false; !enough && samples_ahead_ < 4096 + (2 * series_.size()) && read_ahead();) {
    const RawFrame& round = *ahead_.back();
    enough = round.frame.clock == Clock::Assumed && ahead_.size() > 2;
    steps_of_series.resize(series_.size());
    for (const auto number : round.series) {
      const auto& seen = series_[number]->upcoming;
      if (seen.size() < 2) continue;
      const Seconds step = seen.back().time - seen[seen.size() - 2].time;
      if (step > Seconds::zero()) forward.push_back(step);
      backward += step < Seconds::zero() ? 1 : 0;
      repeats_ += step == Seconds::zero() ? 1 : 0;
      enough = enough || (step != Seconds::zero() && ++steps_of_series[number] >= 16);
    }
  }
  if (!more_) return error_of(more_);
  if (backward > 2 && backward * 2 > forward.size())
    return failure("its rows are not in order of time. Sort them, oldest first");
  if (!ahead_.empty()) learn_pace(forward, repeats_);
  if (repeats_ <= max_stray_repeats) repeats_ = 0;
  return {};
}

void IntervalAssigner::learn_pace(const std::vector<Seconds>& forward, std::size_t repeated) {
  clock_ = ahead_[ahead_.size() / 2]->frame.clock;
  // A date above a whole run times none of its samples.
  if (repeated > 20 * forward.size() && (forward.empty() || median(forward) > Seconds{61}))
    clock_ = Clock::Assumed;
  if (clock_ == Clock::Assumed) {
    issues_->note(
        "assumed-interval",
        is_interval_given_
            ? fmt::format("{} has no times. Its samples were assumed to be {:g} s apart (--interval).",
                          issues_->source(), usual_step_.count())
            : fmt::format("{} has no times, so its duration, energy and cost are not known. Give the time "
                          "between its samples with "
                          "--interval. For all else, they were assumed to be {:g} s apart.",
                          issues_->source(), usual_step_.count()));
  } else if (forward.empty()) {
    is_snapshot_ = true;
  } else {
    usual_step_ = quantile(forward, 0.5);  // Of two steps the shorter, since the longer may be a gap.
    // In a short log, a quarter of the steps can be gaps. A pace has steps of about one length.
    const Seconds longer = quantile(forward, long_step_share);
    const auto alike =
        std::ranges::count_if(forward, [&](Seconds step) { return step > longer / 2 && step < longer * 2; });
    const bool is_pace = forward.size() >= 6 * series_.size() && alike >= 3 * std::ssize(series_);
    long_step_ = is_pace ? longer : usual_step_;
  }
}

Time::duration IntervalAssigner::shift_of(const Frame& frame) const {
  const auto shift = shift_of_node_.empty() ? shift_of_node_.end() : shift_of_node_.find(frame.node);
  return shift == shift_of_node_.end() ? Time::duration{} : shift->second;
}

// Whether the log goes on after this frame where it was before it.
bool IntervalAssigner::is_out_of_line(const RawFrame& round) {
  const Frame& frame = round.frame;
  if (clock_ == Clock::Assumed) return false;
  if (frame.clock != clock_) return true;
  const Series& series = *series_[round.series.front()];
  if (!series.last || ahead_.size() < 2) return false;
  const Frame& following = ahead_[1]->frame;
  const bool knows_next = !series.upcoming.empty();
  if (!knows_next && (following.node != frame.node || following.clock != clock_)) return false;
  const Time before = *series.last - shift_of(frame);
  const Time after = knows_next ? series.upcoming.front().time : following.time;
  if (after < before || (after == before && series.shares_left == 0)) return false;
  const Seconds astray = std::max(before - frame.time, frame.time - after);
  return astray > (knows_next ? Seconds::zero() : std::max(Seconds{60}, usual_step_ * gap_factor));
}

Result<> IntervalAssigner::set_time(RawFrame& round) {
  using namespace std::chrono_literals;
  Frame& frame = round.frame;
  const Series& series = *series_[round.series.front()];
  frame.clock = clock_;
  if (clock_ == Clock::Assumed) {
    frame.time = series.last ? *series.last + to_duration(usual_step_) : Time{};
    return {};
  }
  frame.time += shift_of(frame);
  if (!series.last || frame.time >= *series.last) return {};

  const Seconds usual = median(series.steps);
  const Seconds back = *series.last - frame.time;
  const Seconds span = *series.last - series.first;
  const bool is_summer_time = std::chrono::abs(back - 1h) < 2 * usual;
  if (clock_ == Clock::Utc && back > gap_factor * usual && back > span / 2 && back < span * 2 &&
      !is_summer_time) {
    return failure(
        "line {}: its times start again, so it seems to hold the logs of two machines, or one log twice. "
        "Split it "
        "there, and name the parts as separate files",
        round.line);
  }
  issues_->count(LeftOut::ClockJump, round.line);
  const auto shift = *series.last + to_duration(usual) - frame.time;
  shift_of_node_[frame.node] += shift;
  frame.time += shift;
  return {};
}

// A long step is no gap if the log goes on at that pace.
bool IntervalAssigner::is_gap(Series& series, Seconds step, Time written) {
  // Any three steps bound the third longest, and are far cheaper to look at.
  if (std::ranges::all_of(series.steps | std::views::take(3),
                          [&](Seconds other) { return step <= other * gap_factor; }) ||
      step <= quantile(series.steps, long_step_share) * gap_factor)
    return false;
  const auto& upcoming = series.upcoming;
  const auto is_slow = [&](Time from, Time to) { return to - from > step / 3 && to - from < step * 3; };
  read_until(written + to_duration(step * 6), [&] { return upcoming.size() >= 2; });
  return upcoming.size() < 2 || !is_slow(written, upcoming[0].time) ||
         !is_slow(upcoming[0].time, upcoming[1].time);
}

// Zero for a stray sample that repeats a time.
Seconds IntervalAssigner::interval_of(Series& series, Time time, Time written, bool& after_gap) {
  const auto last = std::exchange(series.last, time);
  if (!last) {
    series.first = time;
    series.steps.fill(long_step_);
  }
  if (clock_ == Clock::Assumed) return usual_step_;
  if (last && time <= *last) {
    series.last = last;
    if (series.shares_left == 0 || time < *last) return {};
    --series.shares_left;
    return series.share;
  }
  const auto& upcoming = series.upcoming;
  const auto knows_next_time = [&] { return !upcoming.empty() && upcoming.back().time != written; };
  if (!knows_next_time()) read_until(written + to_duration((usual_step_ * 2) + Seconds{2}), knows_next_time);
  Seconds step = last ? Seconds{time - *last} : usual_step_;
  if (last) {
    const bool follows_gap = is_gap(series, step, written);
    const Seconds stands_for = follows_gap ? median(series.steps) : step;
    series.steps.at(series.step_count++ % series.steps.size()) = std::exchange(step, stands_for);
    after_gap = after_gap || follows_gap;
  }
  series.shares_left =
      std::ranges::find_if(upcoming, [&](const Upcoming& next) { return next.time != written; }) -
      upcoming.begin();
  repeats_ += series.shares_left;
  if (repeats_ <= max_stray_repeats) series.shares_left = 0;
  return series.share = step / static_cast<double>(series.shares_left + 1);
}

// Busy time is of one moment, and the counters are means, so only counters that also stand still are stale.
void IntervalAssigner::drop_stale_counters(Series& series, Gpu& gpu, Time written, std::uint64_t line) {
  using namespace std::chrono_literals;
  constexpr auto longest_refresh = 90s;
  const double counters = sum_of_counters(gpu.readings);
  if (counters < 20 || gpu.readings.busy_pct != 0.0) return;
  if (counters != series.stale_counters) {
    const auto& upcoming = series.upcoming;
    const auto moves = [&](const Upcoming& next) { return next.counters != counters; };
    read_until(written + longest_refresh,
               [&] { return !upcoming.empty() && (moves(upcoming.back()) || upcoming.size() >= 90); });
    const auto still = std::ranges::subrange(upcoming.begin(), std::ranges::find_if(upcoming, moves));
    const bool never_moves =
        still.size() == upcoming.size() && series.covered == Seconds::zero() && still.size() >= 2;
    const bool is_long =
        !still.empty() &&
        (clock_ == Clock::Assumed ? still.size() >= 90 : still.back().time - written >= longest_refresh);
    if (!never_moves && !is_long) return;
    series.stale_counters = counters;
  }
  drop_counters(gpu.readings, Missing::Stalled);
  issues_->count(LeftOut::StaleCounters, line);
}

Result<> IntervalAssigner::set_intervals(RawFrame& round, Time written) {
  Frame& frame = round.frame;
  const bool has_times = clock_ != Clock::Assumed;
  bool after_gap = false;
  frame.interval = Seconds::max();
  for (const auto [gpu, number] : std::views::zip(frame.gpus, round.series)) {
    Series& series = *series_[number];
    const Seconds elapsed = frame.time - series.last.value_or(frame.time);
    gpu.interval = interval_of(series, frame.time, written, after_gap);
    if (gpu.interval == Seconds::zero()) continue;
    frame.interval = std::min(frame.interval, gpu.interval);
    drop_stale_counters(series, gpu, written, round.line);
    series.checker.check(gpu, has_times ? elapsed : Seconds{3600}, round.line, *issues_);
    series.covered += gpu.interval;
    if (!is_round_given_ &&
        series.detector.is_mixed_after(gpu, has_times ? std::optional{elapsed} : std::nullopt)) {
      return failure(
          "line {}: the rows of GPU {} come from several GPUs, since its memory jumps back and forth between "
          "them. "
          "Either two machines wrote to this file, or it has no GPU column and their number has changed. "
          "Give each "
          "machine a file or a prefix, and log `index`. If the rows are in order, say so with "
          "--gpus-per-sample",
          round.line, gpu.id);
    }
  }
  // Samples with one time are spread over the step that they share.
  if (const Series& series = *series_[round.series.front()];
      series.shares_left > 0 && frame.time > series.first)
    frame.time -= to_duration(series.share * static_cast<double>(series.shares_left));

  const auto repeats =
      std::erase_if(frame.gpus, [](const Gpu& gpu) { return gpu.interval == Seconds::zero(); });
  if (repeats > 0) issues_->count(LeftOut::RepeatedTime, round.line, repeats);
  // A GPU with a much longer step than its neighbours was absent from the rounds between.
  for (auto& gpu : frame.gpus) {
    if (gpu.interval < frame.interval * 1.5 || repeats_ > max_stray_repeats) continue;
    gpu.interval = frame.interval;
    after_gap = true;
  }
  if (after_gap) issues_->count(LeftOut::Gap, round.line);
  return {};
}

void IntervalAssigner::prefetch_round(const RawFrame& round) const {
  for (const auto number : round.series) prefetch(*series_[number]);
  for (const Gpu& gpu : round.frame.gpus) prefetch(gpu);
}

Result<bool> IntervalAssigner::finish() {
  for (const auto& series : series_) {
    const Seconds span = series->last.value_or(series->first) - series->first;
    if (series->covered > (span + usual_step_) * 1.001) {
      return failure(
          "its samples would stand for {:g} s, but it spans only {:g} s, so gpusol has misread its times. "
          "Please report this, with the file",
          series->covered.count(), span.count());
    }
  }
  return false;
}

Result<bool> IntervalAssigner::next(Frame& frame) {
  if (!std::exchange(started_, true)) {
    if (const auto estimated = examine_start(); !estimated) return error_of(estimated);
  }
  for (bool found = false;;) {
    while (ahead_.size() < 2 && read_ahead()) {
    }
    if (!more_) return more_;
    if (ahead_.empty()) return finish();
    RawFrame& round = *ahead_.front();
    if (ahead_.size() > 1 && round.series.size() < series_.size()) prefetch_round(*ahead_[1]);
    const Time written = round.frame.time;
    for (const auto number : round.series) series_[number]->upcoming.erase(series_[number]->upcoming.begin());
    samples_ahead_ -= round.series.size();
    if (is_out_of_line(round)) {
      issues_->count(LeftOut::BadTime, round.line, round.frame.gpus.size());
    } else {
      const auto timed = set_time(round).and_then([&] { return set_intervals(round, written); });
      if (!timed) return error_of(timed);
      found = !round.frame.gpus.empty();
    }
    if (found) std::swap(frame, round.frame);
    spare_.push_back(std::move(ahead_.front()));
    ahead_.pop_front();
    if (found) return true;
  }
}

}  // namespace gpusol
