#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict recurring_pauses(const PauseInput& input) {
  const auto& [pauses, count, work, mark, limits] = input;
  const double share_pct = 100 * pauses.covered / (pauses.covered + work);
  if (count < 2 || pauses.empty() || share_pct <= limits.pause_share_pct) return clear;
  const Seconds each = pauses.covered / static_cast<double>(count);
  const Reading written = pauses.mean(signal::StorageWritten);
  const bool writes = written.value_or(0) >= 10e6;
  const double idle_share = 1 - (pauses.mean(signal::Busy).value_or(0) / 100);
  return Finding{
      .sure = pauses.sample_length() <= Seconds{10},
      .summary = fmt::format("{} of the time went to {} of about {} each{}{}.", percent(share_pct),
                             counted(count, "pause"), duration(each),
                             mark.empty() ? "" : fmt::format(", marked '{}'", mark),
                             writes ? fmt::format(", writing {}", byte_rate(written)) : ""),
      .advice = writes ? "Write checkpoints less often, in the background, or to faster storage."
                       : "If they are checkpoints or evaluation, do them less often or in the background. If "
                         "they come with each epoch, keep the loader's workers alive (persistent_workers).",
      .confirm = "py-spy record --idle --subprocesses --pid PID",
      .evidence = {{"pause_pct", share_pct},
                   {"pauses", static_cast<double>(count)},
                   {"mean_pause_s", each.count()},
                   {"write_bytes_per_s", written}},
      .lost_s = pauses.covered.count() * idle_share,
      .span = pauses.span};
}

}  // namespace gpusol::rules
