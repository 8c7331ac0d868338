#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict throttled(const LoadInput& load) {
  const Rollup& hot = load.stats.signals[signal::Hot];
  if (hot.empty())
    return load.works() ? cannot_tell("the reasons for a lowered clock were not read") : Verdict{clear};
  if (hot.covered().count() < load.limits.steady_s / 2) return clear;
  const Reading loss = load.stats.mean(signal::ClockLoss);
  const Reading capped = load.stats.mean(signal::Capped);
  const bool by_heat = load.runs_hot();
  Finding finding{.cause = by_heat ? "heat" : "power",
                  .evidence = {{"clock_loss_pct", loss},
                               {"heat_or_brake_pct", hot.mean()},
                               {"power_cap_pct", capped},
                               {"power_limit_w", load.gpu.power_limit_w},
                               {"power_default_limit_w", load.gpu.power_default_limit_w}}};
  finding.judged_s = load.stats.signals[signal::ClockLoss].covered().count();
  finding.judged = "the working time";
  constexpr std::string_view cool_it =
      "Check the airflow, the fans and the power supply. If one GPU is hotter than its peers, have it looked "
      "at.";

  if (loss.value_or(0) >= load.limits.throttle_loss_pct) {
    finding.summary =
        by_heat
            ? fmt::format("Heat or the machine's power brake lowered the clock by {} while the GPU worked.",
                          percent(loss))
            : fmt::format(
                  "A power limit of {} W, under the default of {} W, lowered the clock by {} while the GPU "
                  "worked.",
                  fixed(load.gpu.power_limit_w, 0), fixed(load.gpu.power_default_limit_w, 0), percent(loss));
    finding.advice =
        by_heat ? cool_it
                : "If that limit is not intended, an administrator can raise it with `nvidia-smi -pl`.";
    finding.lost_s = load.stats.total(signal::ClockLoss) / 100;
    return finding;
  }
  finding.severity = Severity::Info;
  if (by_heat && !loss) {
    finding.sure = false;
    finding.summary = fmt::format(
        "Heat or the power brake held the clock back for {} of the work. The clocks were not read, so the "
        "cost is unknown.",
        percent(hot.mean()));
    finding.advice = cool_it;
    return finding;
  }
  if (capped.value_or(0) < 50) return clear;
  if (by_heat) {
    finding.summary = fmt::format(
        "The GPU was at its power limit for {} of the work. Heat or the power brake also held the clock back "
        "for {} of it, which lowered it by {}.",
        percent(capped), percent(hot.mean()), percent(loss));
    finding.advice = cool_it;
    finding.lost_s = load.stats.total(signal::ClockLoss) / 100;
    return finding;
  }
  finding.summary = fmt::format("The GPU was at its power limit for {} of the work.", percent(capped));
  finding.advice = "That is normal at full load.";
  finding.lost_s = 0.0;
  return finding;
}

}  // namespace gpusol::rules
