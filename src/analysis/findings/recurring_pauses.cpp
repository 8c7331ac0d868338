#include "analysis/findings/rules.hpp"

namespace gpusol::rules {
namespace {

std::string_view advice_on_pauses(bool writes, bool are_restarts) {
  if (are_restarts)
    return "Find why the job's processes start again. If that is intended, keep one process alive for all "
           "the runs, so that it loads only once.";
  return writes ? "Write checkpoints less often, in the background, or to faster storage."
                : "If they are checkpoints or evaluation, do them less often or in the background. If they "
                  "come with each epoch, keep the loader's workers alive (persistent_workers).";
}

}  // namespace

Verdict recurring_pauses(const PauseInput& input) {
  const auto& [pauses, count, work, mark, limits, are_restarts] = input;
  if (count < 2 || pauses.empty()) return clear;
  // A marked phase such as evaluation loses only the time in which the GPU is idle.
  const Seconds lost = pauses.covered * (1 - (pauses.mean(activity_signal(pauses)).value_or(0) / 100));
  const double share_pct = 100 * lost / (pauses.covered + work);
  if (share_pct <= limits.pause_share_pct) return clear;
  const Seconds each = pauses.covered / static_cast<double>(count);
  const Reading written = pauses.mean(signal::StorageWritten);
  const bool writes = written.value_or(0) >= 10e6;
  return Finding{.sure = pauses.sample_length() <= Seconds{10} && pauses.mean(signal::Busy),
                 .cause = are_restarts ? "restarts" : "",
                 .summary = fmt::format(
                     "The GPU was idle for {} of the time after start-up, in {} of about {} each{}{}.",
                     percent(share_pct), counted(count, are_restarts ? "restart" : "pause"), duration(each),
                     mark.empty() ? "" : fmt::format(", marked '{}'", mark),
                     writes ? fmt::format(", writing {}", byte_rate(written)) : ""),
                 .advice = std::string{advice_on_pauses(writes, are_restarts)},
                 .evidence = {{"pause_pct", share_pct},
                              {"pauses", static_cast<double>(count)},
                              {"mean_pause_s", each.count()},
                              {"write_bytes_per_s", written}},
                 .lost_s = lost.count(),
                 .judged_s = (pauses.covered + work).count(),
                 .judged = "the time after start-up",
                 .span = pauses.span};
}

}  // namespace gpusol::rules
