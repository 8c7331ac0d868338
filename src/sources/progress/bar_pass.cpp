#include "sources/progress/bar_pass.hpp"

#include <algorithm>
#include <utility>

namespace gpusol {
namespace {

// tqdm's defaults: the newest interval's weight in its rate, and the least time between two drawings.
constexpr double tqdm_smoothing = 0.3;
constexpr double tqdm_min_interval_s = 0.1;
// A rate has two decimals, and a clock is read a moment after it.
constexpr double rate_rounding = 0.005;
constexpr double clock_slack_s = 0.02;
// Beyond this, the age that a mean rate implies is too coarse to time a few steps by.
constexpr double max_rounding_s = 0.2;

}  // namespace

BarPass::BarPass(const BarDraw& first)
    : step_{first.step}, last_step_s_{first.step > 0 ? first.step_s : Reading{}} {
  start_clock(first);
}

void BarPass::start_clock(const BarDraw& draw) {
  clock_s_ = draw.clock_s;
  earliest_s_ = clock_s_.value_or(0);
  const bool is_new = draw.is_tqdm && !draw.step_s && earliest_s_ == 0;
  latest_s_ = is_new ? 0 : earliest_s_ + 1;
}

double BarPass::estimate_s(const BarDraw& draw, double steps) {
  const double step_s = *draw.step_s;
  if (!draw.is_tqdm) return steps * step_s;
  // tqdm closes with a drawing out of turn, which has the mean of the whole pass for its rate. With quick
  // steps, that can be the first drawing to show the last of them.
  if (draw.total == draw.step && last_step_s_.value_or(1) < 3 * tqdm_min_interval_s)
    return steps * *last_step_s_;
  // A bar that was first seen midway is taken to have been steady until then.
  if (smoothed_steps_ == 0 && last_step_s_) {
    smoothed_steps_ = steps;
    smoothed_s_ = steps * *last_step_s_;
  }
  // The rate is the quotient of two moving averages, and that of the steps can be worked out.
  smoothed_steps_ += tqdm_smoothing * (steps - smoothed_steps_);
  const double before_s = std::exchange(smoothed_s_, smoothed_steps_ * step_s);
  return before_s + ((smoothed_s_ - before_s) / tqdm_smoothing);
}

double BarPass::held_to_clock_s(const BarDraw& draw, double seconds, bool is_unusual) {
  const double clock_s = std::max(*draw.clock_s, clock_s_.value_or(0));
  const bool ticks = clock_s > clock_s_.value_or(clock_s);
  has_ticked_ = has_ticked_ || ticks;
  clock_s_ = clock_s;
  const double from_s = clock_s - clock_slack_s;
  const double to_s = clock_s + 1 + clock_slack_s;
  const bool is_behind = latest_s_ + seconds < from_s;
  const bool is_ahead = has_ticked_ && earliest_s_ + seconds > to_s;

  const double by_mean_s = draw.step * *draw.step_s;
  const double rounding_s = by_mean_s * rate_rounding * std::min(*draw.step_s, 1 / *draw.step_s);
  may_show_mean_ =
      may_show_mean_ && draw.is_tqdm && by_mean_s >= from_s - rounding_s && by_mean_s <= to_s + rounding_s;
  shows_mean_ = may_show_mean_ && (shows_mean_ || is_behind || earliest_s_ + seconds > to_s);
  if (shows_mean_ && rounding_s < max_rounding_s) {
    latest_s_ = by_mean_s;
    return by_mean_s - std::exchange(earliest_s_, by_mean_s);
  }

  double held_s = seconds;
  if (is_behind) held_s = clock_s - latest_s_;
  if (is_ahead) held_s = clock_s + 1 - earliest_s_;
  // After a pause that the rate did not show, nothing but the clock says where the bar stands.
  const bool is_lost = is_behind && (is_unusual || held_s > 3 * seconds);
  earliest_s_ = is_lost ? from_s : std::max(earliest_s_ + held_s, from_s);
  latest_s_ = is_lost ? to_s : std::max(earliest_s_, std::min(latest_s_ + held_s, to_s));
  return held_s;
}

std::optional<BarInterval> BarPass::advance(const BarDraw& draw, bool is_unusual) {
  if (!draw.step_s) {
    *this = BarPass{draw};
    return std::nullopt;
  }
  const double steps = draw.step - std::exchange(step_, draw.step);
  const double estimate = estimate_s(draw, steps);
  owed_.steps += steps;
  owed_.seconds += draw.clock_s && clock_s_ ? held_to_clock_s(draw, estimate, is_unusual) : estimate;
  if (!draw.clock_s || !clock_s_) start_clock(draw);
  if (owed_.seconds <= 0) return std::nullopt;
  last_step_s_ = owed_.step_s();
  return std::exchange(owed_, {});
}

}  // namespace gpusol
