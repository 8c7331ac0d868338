#include "sources/progress/step_report.hpp"

#include <utility>
#include <vector>

#include "base/statistics.hpp"
#include "model/metric.hpp"

namespace gpusol {

StepReport PauseFilter::pass(StepReport report) {
  constexpr std::size_t remembered = 15;
  constexpr std::size_t rare_from = 20;  // Reports since the last long one.
  if (!report.step_time_s) return report;
  const bool is_long =
      recent_s_.size() >= 5 && *report.step_time_s > 0.5 && *report.step_time_s > 3 * median(recent_s_);
  recent_s_.push_back(*report.step_time_s);
  if (recent_s_.size() > remembered) recent_s_.pop_front();
  ++since_long_;
  if (!is_long || std::exchange(since_long_, 0) < rare_from) return report;
  return {.step = report.step,
          .scope = report.scope,
          .pause = Seconds{(report.times_one_step ? 1 : report.steps) * *report.step_time_s},
          .bar = report.bar};
}

void JobSize::add_to(ProgressReadings& readings) const {
  readings.samples_per_step = readings.samples_per_step.or_else(plausible(samples_per_step, Unit::Count));
  readings.tokens_per_step = readings.tokens_per_step.or_else(plausible(tokens_per_step, Unit::Count));
  readings.ranks = readings.ranks.or_else(plausible(ranks, Unit::Count));
  readings.nodes = readings.nodes.or_else(plausible(nodes, Unit::Count));
}

void ProgressSum::add(const StepReport& report) {
  if (!scope_ || report.tokens_per_s || report.samples_per_s) scope_ = report.scope;
  step_ = plausible(report.step, Unit::Count).or_else(step_);
  bar_ = report.bar;
  pause_ += report.pause;
  const Seconds time{report.steps * plausible(report.step_time_s, Unit::Duration).value_or(0)};
  if (time > Seconds::zero()) {
    steps_ += report.steps;
    time_ += time;
  }
  const auto add_rate = [&](Rollup& rollup, Reading rate) {
    if (plausible(rate, Unit::PerSecond)) rollup.add(*rate, time > Seconds::zero() ? time : Seconds{1});
  };
  add_rate(tokens_, report.tokens_per_s);
  add_rate(samples_, report.samples_per_s);
  if (plausible(report.latency_s, Unit::Duration)) latency_.add(*report.latency_s, Seconds{report.steps});
}

std::optional<JobProgress> ProgressSum::take() {
  const ProgressSum sum = std::exchange(*this, {});
  if (!sum.scope_) return std::nullopt;
  const bool timed = sum.steps_ > 0;
  return JobProgress{*sum.scope_,
                     {.step = sum.step_,
                      .steps = timed ? sum.steps_ : Reading{},
                      .step_time_s = timed ? sum.time_.count() / sum.steps_ : Reading{},
                      .tokens_per_s = sum.tokens_.mean(),
                      .samples_per_s = sum.samples_.mean(),
                      .latency_s = sum.latency_.mean(),
                      .pause_s = sum.pause_.count()},
                     sum.bar_};
}

}  // namespace gpusol
