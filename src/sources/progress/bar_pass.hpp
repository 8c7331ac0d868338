#pragma once

#include <optional>

#include "base/reading.hpp"

namespace gpusol {

/// What one drawing of a progress bar says.
struct BarDraw {
  double step = 0;
  Reading total;
  Reading clock_s;  ///< The whole seconds since the bar began.
  Reading step_s;   ///< From its rate. Missing until the bar has one.
  bool is_tqdm = true;
};

/// The steps between two drawings.
struct BarInterval {
  double steps = 0, seconds = 0;

  [[nodiscard]] double step_s() const { return seconds / steps; }
};

/// Times one pass of a bar, from its start to its end, by the bar's own figures. The rate that a bar shows is
/// an average over its past, in which a slow first step lingers. So the average is undone, and the result is
/// held to the bar's clock, which is coarse but does not drift.
class BarPass {
 public:
  explicit BarPass(const BarDraw& first);

  /// For a drawing with a later step. Nothing if its time is not known yet. `is_unusual` says that the bar's
  /// rate cannot be trusted for this interval.
  std::optional<BarInterval> advance(const BarDraw& draw, bool is_unusual);

  [[nodiscard]] double step() const { return step_; }

 private:
  void start_clock(const BarDraw& draw);
  double estimate_s(const BarDraw& draw, double steps);
  double held_to_clock_s(const BarDraw& draw, double seconds, bool is_unusual);

  double step_ = 0;
  Reading clock_s_, last_step_s_;
  double earliest_s_ = 0, latest_s_ = 0;  ///< The bounds of the bar's true age.
  double smoothed_steps_ = 0, smoothed_s_ = 0;
  bool has_ticked_ = false;
  bool may_show_mean_ = true, shows_mean_ = false;  ///< Of the whole pass, as Lightning's tqdm bar does.
  BarInterval owed_;                                ///< Steps whose time came out as none or less.
};

}  // namespace gpusol
